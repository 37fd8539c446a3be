use std::net::{Ipv4Addr, SocketAddr};

use evenkeel::{Client, JobId};
use evenkeel_dashboard::{Dashboard, ServerBuilder};
use evenkeel_tests::{Act, Fixture, Work, eventually, within_patience};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

pub(crate) const LOOPBACK: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);
pub(crate) const AWKWARD_KEYS: [&str; 6] = ["a/b", "..", "two words ", "\"it's\"&x=1#+%2F", "🦀", "<b>bold</b>"];

/// A dashboard that is served until the test ends.
pub(crate) struct Site {
    addr: SocketAddr,
    mount: &'static str,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: String,
}

impl Site {
    pub(crate) async fn of(client: &Client) -> Self {
        Self::serve(Dashboard::new(client.clone()).server(LOOPBACK.into())).await
    }

    pub(crate) async fn serve(server: ServerBuilder) -> Self {
        let server = server.bind().await.unwrap();
        let addr = server.addr();
        tokio::spawn(server.run_until(std::future::pending()));
        Self { addr, mount: "" }
    }

    /// In an application's own router, under `/admin/jobs`.
    pub(crate) async fn mounted(client: &Client) -> Self {
        Self::within(client, |app| app).await
    }

    /// The same, with what else the application has.
    pub(crate) async fn within(client: &Client, rest: impl FnOnce(axum::Router) -> axum::Router) -> Self {
        let mount = "/admin/jobs";
        let app = rest(axum::Router::new().nest(mount, Dashboard::new(client.clone()).router()));
        let listener = TcpListener::bind(LOOPBACK).await.unwrap();
        let addr = listener.local_addr().unwrap();
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { addr, mount }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}{}", self.addr, self.mount)
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], "").await
    }

    /// Submits a form, and follows the redirect if it is accepted.
    pub(crate) async fn submit(&self, path: &str, form: &str) -> Answer {
        let answer = self.send("POST", path, &[("Sec-Fetch-Site", "same-origin")], form).await;
        if answer.status == 303 { self.get(&format!("/{}", answer.header("location"))).await } else { answer }
    }

    /// Answers the question on this page with yes.
    pub(crate) async fn agree(&self, question: &Answer) -> Answer {
        let mut answer = self.agree_without_waiting(question).await;
        eventually("the end of the change", async || {
            if answer.body.contains("is under way") {
                answer = self.get("/workers").await;
            }
            !answer.body.contains("is under way")
        })
        .await;
        answer
    }

    pub(crate) async fn agree_without_waiting(&self, question: &Answer) -> Answer {
        let (address, form) = question.yes();
        self.submit(&format!("/{address}"), &form).await
    }

    pub(crate) async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let mut request = format!("{method} {}{path} HTTP/1.1\r\nConnection: close\r\n", self.mount);
        if headers.iter().all(|(name, _)| *name != "Host") {
            request += &format!("Host: {}\r\n", self.addr);
        }
        request.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        request += &format!("Content-Length: {}\r\n\r\n{body}", body.len());

        let mut stream = TcpStream::connect(self.addr).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        within_patience("an answer", stream.read_to_string(&mut response)).await.unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn shows(&self, status: u16, text: &str) -> &Self {
        assert!(self.status == status && self.body.contains(text), "expected {status} with {text:?}: {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn lacks(&self, text: &str) -> &Self {
        assert!(!self.body.contains(text), "expected no {text:?}: {self:#?}");
        self
    }

    /// Where the question on this page sends its answer, and what that is.
    pub(crate) fn yes(&self) -> (String, String) {
        let form = self.shows(200, "Yes, ").body.split_once("<form").unwrap().1;
        let attribute = |tag: &str, name: &str| {
            let value = tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?;
            Some(
                ['<', '>', '"', '\'', '&']
                    .iter()
                    .fold(value.to_owned(), |value, &c| value.replace(&format!("&#{};", u32::from(c)), &c.to_string())),
            )
        };
        let field = |tag| Some(format!("{}={}", attribute(tag, "name")?, encode(&attribute(tag, "value")?)));
        (attribute(form, "action").unwrap(), form.split('<').filter_map(field).collect::<Vec<_>>().join("&"))
    }

    /// The path of the first link whose address begins so.
    pub(crate) fn link(&self, start: &str) -> String {
        let mut links = self.body.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let link = links.find(|link| link.starts_with(start)).unwrap_or_else(|| panic!("no link {start}: {self:#?}"));
        format!("/{}", link.replace("&#38;", "&"))
    }
}

pub(crate) fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub(crate) async fn enqueue(fixture: &Fixture, group: &str) -> JobId {
    fixture.client.enqueue(&Work::of(group, Act::Nothing)).await.unwrap()
}
