//! Makes and examines `tokio_postgres::Error`, whose constructors and kinds are private.

use std::error::Error as _;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncWrite, empty, join};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Config, Error, NoTls};

/// The pool's error type is the driver's, and the only public way to put an I/O error into that
/// is to let the driver meet it on a stream.
pub(super) async fn from_io(error: io::Error) -> Error {
    let mut config = Config::new();
    config.user("").ssl_mode(SslMode::Disable);
    let mut broken = Broken(Some(error));
    // The first turn always fails; the loop only spares an `unreachable!`.
    loop {
        let stream = join(empty(), &mut broken);
        if let Err(error) = config.connect_raw(stream, NoTls).await {
            return error;
        }
    }
}

pub(super) fn is_in_handshake(error: &Error) -> bool {
    error.to_string() == "error performing TLS handshake"
}

/// The driver could not do what the server asked for, as when it has no password to send.
pub(super) fn is_in_login(error: &Error) -> bool {
    let kind = error.to_string();
    kind == "authentication error" || kind == "invalid configuration"
}

pub(super) fn io_cause(error: &Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}

pub(super) fn tls_cause(error: &Error) -> Option<&rustls::Error> {
    io_cause(error)?.get_ref()?.downcast_ref()
}

struct Broken(Option<io::Error>);

impl Broken {
    fn fail<T>(&mut self) -> Poll<io::Result<T>> {
        Poll::Ready(Err(self.0.take().unwrap_or_else(|| io::ErrorKind::BrokenPipe.into())))
    }
}

impl AsyncWrite for Broken {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, _: &[u8]) -> Poll<io::Result<usize>> {
        self.fail()
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.fail()
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.fail()
    }
}
