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

use anyhow::Context as _;
use evenkeel::{Client, Queue, Worker};
use sqlx::PgPool;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL URL")?;
    let address = std::env::var("ADDRESS").unwrap_or_else(|_| "127.0.0.1:3000".to_owned());
    let listener = TcpListener::bind(&address).await.with_context(|| format!("cannot listen on ADDRESS={address}"))?;
    println!("Listening on http://{} until Ctrl-C.", listener.local_addr()?);
    serve(&url, listener, stop_signal()?).await
}

async fn serve(
    url: &str,
    listener: TcpListener,
    stop: impl Future<Output = ()> + Send + 'static,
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
    let server = axum::serve(listener, orders::routes(client, pool)).with_graceful_shutdown(stop);

    // Requests end first, and then running jobs. A worker that cannot go on ends the service too.
    tokio::select! {
        served = server => served?,
        stopped = worker.stopped() => stopped?,
    }
    Ok(worker.shutdown().await?)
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
