//! An axum service on sqlx. A request writes a row and enqueues a job in one transaction, and the worker
//! runs in the same process and shuts down with it.
//!
//! ```sh
//! DATABASE_URL=postgres://localhost/shop cargo run --example service --features sqlx
//! curl localhost:3000/orders --json '{"shop": "acme", "item": "anvil"}'
//! curl localhost:3000/orders/1
//! ```

mod orders;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Context as _;
use evenkeel::{Client, Queue, Worker};
use sqlx::PgPool;
use tokio::{net::TcpListener, sync::oneshot, time::timeout};

/// As long as running jobs have. The service is then gone within 26 s of a signal, and Kubernetes allows 30.
const REQUEST_DEADLINE: Duration = Duration::from_secs(20);

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL URL")?;
    let address = std::env::var("ADDRESS").unwrap_or_else(|_| "127.0.0.1:3000".to_owned());
    let listener = TcpListener::bind(&address).await.with_context(|| format!("cannot listen on ADDRESS={address}"))?;
    println!("Listening on http://{} until Ctrl-C.", listener.local_addr()?);
    serve(&url, listener, stop_signal()?, REQUEST_DEADLINE).await
}

async fn serve(
    url: &str,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
    request_deadline: Duration,
) -> anyhow::Result<()> {
    let client = Client::connect(url).await?;
    client.migrate().await?;
    let pool = PgPool::connect(url).await?;
    sqlx::raw_sql(orders::TABLE).execute(&pool).await?;

    // `start` leaves signals to the service.
    let worker = Worker::builder(client.clone())
        .queue(Queue::new("orders").group_concurrency(2))
        .share(pool.clone())
        .start()
        .await?;
    let (close, closed) = oneshot::channel::<()>();
    let server = axum::serve(listener, orders::routes(client, pool)).with_graceful_shutdown(async { _ = closed.await });
    let server = tokio::spawn(server.into_future());

    // A worker that cannot go on ends the service too. `shutdown` then returns its error.
    tokio::select! {
        () = stop => {}
        _ = worker.stopped() => {}
    }

    // Requests and jobs end side by side. A job that a last request enqueues waits for another worker.
    drop(close);
    let (served, stopped) = tokio::join!(timeout(request_deadline, server), worker.shutdown());
    match served {
        Ok(served) => served??,
        Err(_) => eprintln!("Dropping the requests that are still open."),
    }
    Ok(stopped?)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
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
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
