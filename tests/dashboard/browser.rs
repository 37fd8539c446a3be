use std::{ops::Deref, process::Stdio};

use evenkeel_tests::{eventually, within_patience};
use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::dashboard::common::Site;

/// A headless Chromium, which ends when this is dropped.
pub(crate) struct Browser {
    client: Client,
    _driver: Driver,
    _files: TempDir,
}

struct Driver(Child);

impl Browser {
    pub(crate) async fn start() -> Self {
        let files = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", files.path()).stdout(Stdio::piped()).process_group(0);
        let mut driver = Driver(command.spawn().expect("chromedriver is missing: `scripts/test` installs it"));
        let mut lines = BufReader::new(driver.0.stdout.take().unwrap()).lines();
        let port = loop {
            let line = within_patience("chromedriver", lines.next_line()).await.unwrap().expect("chromedriver ended");
            if let Some((_, port)) = line.split_once("started successfully on port ") {
                break port.trim_end_matches('.').to_owned();
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });

        let mut arguments = vec![
            "--headless",
            "--disable-dev-shm-usage",
            "--window-size=1200,900",
            // Nothing but loopback can be reached.
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // Chromium refuses to start its sandbox as root.
        if geteuid().is_root() {
            arguments.push("--no-sandbox");
        }
        let capabilities = [("goog:chromeOptions".to_owned(), json!({ "args": arguments }))];
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities.into_iter().collect());
        let client = builder.connect(&format!("http://127.0.0.1:{port}")).await.unwrap();
        Self { client, _driver: driver, _files: files }
    }

    pub(crate) async fn open(site: &Site, path: &str) -> Self {
        let browser = Self::start().await;
        browser.goto(&format!("{}{path}", site.url())).await.unwrap();
        browser
    }

    /// Waits until this JavaScript is true.
    pub(crate) async fn holds(&self, condition: &str) {
        let script = format!("return {condition}");
        eventually(condition, async || self.execute(&script, vec![]).await.is_ok_and(|holds| holds == true)).await;
    }

    pub(crate) async fn type_in(&self, selector: &str, keys: &str) {
        self.element(selector).await.send_keys(keys).await.unwrap();
    }

    pub(crate) async fn element(&self, selector: &str) -> Element {
        self.find(Locator::Css(selector)).await.unwrap()
    }

    /// Waits until the element has this text, through navigations and refreshes.
    pub(crate) async fn shows(&self, selector: &str, text: &str) {
        let script = "return document.querySelector(arguments[0]).innerText.includes(arguments[1])";
        eventually(&format!("{selector} shows {text:?}"), async || {
            self.execute(script, vec![json!(selector), json!(text)]).await.is_ok_and(|shown| shown == true)
        })
        .await;
    }

    pub(crate) async fn click(&self, selector: &str) {
        self.click_on(Locator::Css(selector)).await;
    }

    /// Clicks the control whose label begins so.
    pub(crate) async fn press(&self, label: &str) {
        self.click_on(Locator::XPath(&format!("//main//*[starts-with(text(), '{label}')]"))).await;
    }

    /// Tries again if a refresh replaces the element first.
    async fn click_on(&self, locator: Locator<'_>) {
        eventually(&format!("a click on {locator:?}"), async || match self.find(locator).await {
            Ok(element) => element.click().await.is_ok(),
            Err(_) => false,
        })
        .await;
    }
}

impl Deref for Browser {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|pid| Pid::from_raw(pid.cast_signed())) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
