//! Asks a server to cancel what a connection is doing. Only that connection can tell whether it did.
//!
//! tokio-postgres closes its socket as soon as the request is written. PostgreSQL does not mind, but PgBouncer then
//! drops the request, and 1.18 can crash. So the driver's own cancel is used only on a direct connection.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use futures::future::join_all;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};
use tokio_postgres::{CancelToken, Client, Error};

use super::Target;
use super::endpoint::Endpoint;

impl Target {
    /// A connection does not tell which address it has, so all get the request. The others ignore it.
    ///
    /// It goes unencrypted, as from libpq before 17. It holds only the key of a connection that is being closed.
    pub async fn cancel(&self, token: &CancelToken) {
        let Some(request) = request_of(token).await else { return };
        let send_to_host = |endpoint| async move {
            let addresses = Endpoint::resolve(endpoint).await.unwrap_or_default();
            join_all(addresses.into_iter().map(|address| send(request, endpoint, address))).await
        };
        join_all(self.0.endpoints.iter().map(send_to_host)).await;
    }
}

/// For a pool of the user's own, which shows neither its address nor its TLS settings.
pub async fn cancel_directly(token: &CancelToken) {
    static UNVERIFIED: LazyLock<Option<Target>> =
        LazyLock::new(|| Target::parse_in("host=localhost sslmode=require", &|_| None).ok());
    if let Some(target) = &*UNVERIFIED {
        let _ = token.cancel_query(target.0.tls.connector()).await;
    }
}

/// A pooler makes up the process id that it gives for cancelling.
pub async fn is_direct(connection: &Client) -> Result<bool, Error> {
    let rows = connection.query_typed("select pg_backend_pid()::text", &[]).await?;
    let backend: Option<String> = rows.first().map(|row| row.try_get(0)).transpose()?;
    let request = request_of(&connection.cancel_token()).await;
    Ok(request.map(|[.., a, b, c, d, _, _, _, _]| i32::from_be_bytes([a, b, c, d]).to_string()) == backend)
}

/// Its length, its code, a process id and a secret, of four bytes each.
type Request = [u8; 16];

async fn send(request: Request, endpoint: &Endpoint, address: Option<IpAddr>) -> io::Result<()> {
    match address {
        Some(address) => send_and_await_close(request, TcpStream::connect((address, endpoint.port)).await?).await,
        #[cfg(unix)]
        None => {
            let path = format!("{}/.s.PGSQL.{}", endpoint.host, endpoint.port);
            send_and_await_close(request, tokio::net::UnixStream::connect(path).await?).await
        }
        #[cfg(not(unix))]
        None => Ok(()),
    }
}

async fn send_and_await_close(request: Request, mut socket: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    socket.write_all(&request).await?;
    socket.read(&mut [0]).await.map(drop)
}

/// The token keeps its contents private, but writes them to any stream.
async fn request_of(token: &CancelToken) -> Option<Request> {
    let mut written = Vec::new();
    token.cancel_query_raw(Recorder(&mut written), NoEncryption).await.ok()?;
    written.last_chunk().copied()
}

/// Agrees to TLS, and keeps all that is written.
struct Recorder<'a>(&'a mut Vec<u8>);

struct NoEncryption;

impl<'a> TlsConnect<Recorder<'a>> for NoEncryption {
    type Stream = Recorder<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Recorder<'a>, Infallible>>;

    fn connect(self, recorder: Recorder<'a>) -> Self::Future {
        ready(Ok(recorder))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Recorder<'_> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut &b"S"[..]).poll_read(context, into)
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
