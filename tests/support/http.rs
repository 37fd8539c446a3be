//! Requests to the servers that tests start.

use std::net::SocketAddr;

use evenkeel::Worker;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// A server's answer.
pub struct Response {
    /// Its status code.
    pub status: u16,
    /// Its status line and headers.
    pub head: String,
    /// All that follows them.
    pub body: String,
}

/// Asks the server of a worker's metrics and probes.
pub async fn get(worker: &Worker, path: &str) -> Response {
    get_from(worker.metrics_addr().unwrap(), path).await
}

/// Asks any server. HTTP/1.0 keeps the body in one piece.
pub async fn get_from(address: SocketAddr, path: &str) -> Response {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes()).await.unwrap();
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Response { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}
