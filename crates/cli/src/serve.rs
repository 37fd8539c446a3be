//! `evenkeel serve`.

use std::{
    env, fs, io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use evenkeel_core::ClientBuilder;
use evenkeel_dashboard::{Dashboard, ServeError};
use serde_json::json;

use crate::{
    also::Also,
    failure::{Exit, Failure, Result},
    output::Output,
};

const PASSWORD: &str = "EVENKEEL_DASHBOARD_PASSWORD";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen. Any address but loopback needs a password
    #[arg(long, default_value = "127.0.0.1:8080", value_parser = address)]
    addr: SocketAddr,
    /// A file with the password, in place of the variable EVENKEEL_DASHBOARD_PASSWORD. Any user name goes with it
    #[arg(long, value_name = "PATH")]
    password_file: Option<PathBuf>,
    /// Let nobody change anything
    #[arg(long)]
    read_only: bool,
    /// Also answer requests for this host name, as from a proxy
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    also: Also,
}

impl Args {
    pub(crate) async fn run(self, first: impl Fn() -> Result<ClientBuilder>, output: &Output) -> Result {
        let (client, others) = self.also.clients(first).await?;
        let mut builder = others
            .into_iter()
            .fold(Dashboard::new(client), Dashboard::also)
            .read_only(self.read_only)
            .server(self.addr);
        if let Some(password) = self.password()? {
            builder = builder.password(password);
        }
        for host in self.allow_host {
            builder = builder.allow_host(host);
        }
        let server = builder.bind().await.map_err(|error| match error {
            ServeError::NeedsPassword { addr, .. } => Failure::usage(format!(
                "others can reach {addr}, so the dashboard needs a password: set {PASSWORD}, or pass --password-file"
            )),
            ServeError::EmptyPassword => Failure::usage(error.to_string()),
            _ => Failure::new(Exit::Failed, error.to_string()),
        })?;
        let stop =
            stop_signal().map_err(|error| Failure::new(Exit::Failed, format!("cannot catch signals: {error}")))?;
        let url = server.url();
        output.say(&json!({ "url": url }), format!("The dashboard is at {url} until Ctrl-C."))?;
        server.run_until(stop).await;
        Ok(())
    }

    /// There is no flag for it, because other users can read a process's arguments.
    fn password(&self) -> Result<Option<String>> {
        let Some(path) = &self.password_file else {
            let password = env::var_os(PASSWORD).map(|password| password.into_string()).transpose();
            return password.map_err(|_| Failure::usage(format!("{PASSWORD} is not UTF-8")));
        };
        let text =
            fs::read_to_string(path).map_err(|fault| Failure::usage(format!("cannot read {path:?}: {fault}")))?;
        Ok(Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()))
    }
}

/// A port alone is on loopback.
fn address(text: &str) -> std::result::Result<SocketAddr, String> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "give a port, or an IP address with a port, as in `127.0.0.1:8080` or `[::]:8080`".to_owned())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + 'static> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + 'static> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
