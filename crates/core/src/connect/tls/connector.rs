//! A TLS connector that remembers whether the server agreed to a handshake.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_postgres::Socket;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(in crate::connect) type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
type RustlsHandshake = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;

#[derive(Clone)]
pub(in crate::connect) struct Connector {
    rustls: MakeRustlsConnect,
    began: Arc<AtomicBool>,
}

pub(in crate::connect) struct Handshake {
    rustls: RustlsHandshake,
    began: Arc<AtomicBool>,
}

impl Connector {
    pub(super) fn new(rustls: MakeRustlsConnect) -> Self {
        let began = Arc::default();
        Self { rustls, began }
    }

    pub(in crate::connect) fn began_handshake(&self) -> bool {
        self.began.load(Ordering::Relaxed)
    }
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = Stream;
    type TlsConnect = Handshake;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Handshake, Infallible> {
        Ok(Handshake {
            rustls: MakeTlsConnect::<Socket>::make_tls_connect(&mut self.rustls, host)?,
            began: self.began.clone(),
        })
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = Stream;
    type Error = <RustlsHandshake as TlsConnect<Socket>>::Error;
    type Future = <RustlsHandshake as TlsConnect<Socket>>::Future;

    fn connect(self, socket: Socket) -> Self::Future {
        self.began.store(true, Ordering::Relaxed);
        self.rustls.connect(socket)
    }
}
