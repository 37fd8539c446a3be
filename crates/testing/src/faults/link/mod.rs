mod address;
mod connection;
mod controls;
mod replies;
mod requests;
mod trap;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use self::address::ServerUrl;
use self::connection::Connection;
use self::controls::Controls;
use self::trap::Fault;
pub use self::trap::Trap;
use crate::error::{Error, Result, or_panic};

/// A relay to a PostgreSQL server that fails when told to.
///
/// It runs on threads of its own, so it keeps working while the test's runtime is blocked. Dropping
/// it closes its connections.
///
/// ```
/// use evenkeel_testing::{Postgres, faults::Link};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_postgres::Error> {
/// let postgres = Postgres::start();
/// let link = Link::to(postgres.url());
/// let (client, connection) = tokio_postgres::connect(link.url(), tokio_postgres::NoTls).await?;
/// tokio::spawn(connection);
///
/// let lost = link.lose_reply_to("CREATE TABLE");
/// assert!(client.batch_execute("CREATE TABLE made_all_the_same ()").await.is_err());
/// lost.happened().await;
/// # Ok(())
/// # }
/// ```
///
/// # Traps
/// A trap catches one request, on any connection: the next that runs a statement whose SQL or
/// parameters contain the text. Preparing a statement springs no trap, and running it later does.
/// Traps cannot see into TLS.
pub struct Link {
    url: String,
    address: SocketAddr,
    controls: Arc<Controls>,
    acceptor: Option<JoinHandle<()>>,
}

impl Link {
    /// Starts a relay on a free loopback port.
    ///
    /// # Panics
    /// If `url` is not a URL with one TCP host.
    #[track_caller]
    pub fn to(url: impl AsRef<str>) -> Self {
        or_panic(Self::try_to(url.as_ref()))
    }

    fn try_to(url: &str) -> Result<Self> {
        let url = ServerUrl::parse(url)?;
        let server = url.resolve()?;
        let (address, listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .and_then(|listener| Ok((listener.local_addr()?, listener)))
            .map_err(|error| {
                Error::new(format!(
                    "a link could not open its port: {error}. Check that this process may listen \
                     on 127.0.0.1."
                ))
            })?;
        let controls = Arc::new(Controls::default());
        let acceptor = thread::spawn({
            let controls = controls.clone();
            move || accept(&listener, &server, &controls)
        });
        Ok(Self { url: url.with_address(address), address, controls, acceptor: Some(acceptor) })
    }

    /// The server's URL, with the relay's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Passes nothing on until [`resume`](Self::resume), not even a hang-up. No socket closes, and
    /// new connections hang.
    pub fn silence(&self) {
        self.controls.change(|state| state.is_silent = true);
    }

    /// Ends a silence, and delivers what waited.
    pub fn resume(&self) {
        self.controls.change(|state| state.is_silent = false);
    }

    /// Closes every current connection at both ends, with whatever it was holding. New ones work.
    pub fn sever(&self) {
        let connections = self.controls.change(|state| std::mem::take(&mut state.connections));
        for connection in connections.iter().filter_map(|it| it.upgrade()) {
            connection.close();
        }
    }

    /// Drops every request to cancel a query, so that a call which is delivered late runs to its end.
    pub fn lose_cancels(&self) {
        self.controls.change(|state| state.loses_cancels = true);
    }

    /// Adds `delay` to each round trip, on the way to the server. Pipelined requests wait side by
    /// side, so throughput stays as it was.
    pub fn set_delay(&self, delay: Duration) {
        self.controls.change(|state| state.delay = delay);
    }

    /// Lets the server finish the request, drops its reply and closes the connection.
    ///
    /// It has [happened](Trap::happened) when the connection is closed.
    pub fn lose_reply_to(&self, text: impl Into<String>) -> Trap {
        Trap::set(&self.controls, Fault::LoseReply, text.into())
    }

    /// Stops reading from the server when the reply begins, until the trap is released. A reply that
    /// outgrows the sockets' buffers, which hold a few megabytes, blocks the server's backend.
    ///
    /// It has [happened](Trap::happened) when the server has begun to reply.
    #[must_use = "dropping the trap releases it"]
    pub fn hold_reply_to(&self, text: impl Into<String>) -> Trap {
        Trap::set(&self.controls, Fault::HoldReply, text.into())
    }

    /// Keeps the request, and all that follows on its connection, until the trap is released. It is
    /// then delivered even if the client has hung up, so it can commit late.
    ///
    /// It has [happened](Trap::happened) when the request is caught.
    #[must_use = "dropping the trap releases it"]
    pub fn hold_request(&self, text: impl Into<String>) -> Trap {
        Trap::set(&self.controls, Fault::HoldRequest, text.into())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.controls.change(|state| state.is_dropped = true);
        // Only a connection wakes a thread that is blocked in `accept`.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            let _ = acceptor.join();
        }
        self.sever();
    }
}

// The URL may hold a password.
impl fmt::Debug for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Link").field("address", &self.address).finish_non_exhaustive()
    }
}

fn accept(listener: &TcpListener, server: &[SocketAddr], controls: &Arc<Controls>) {
    for client in listener.incoming() {
        if controls.state().is_dropped {
            return;
        }
        if let Ok(client) = client {
            Connection::open(client, server.to_vec(), controls);
        }
    }
}
