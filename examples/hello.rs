//! The smallest whole program. It enqueues a job, then works until Ctrl-C.

use evenkeel::{Client, Job, Worker, handler};

#[derive(serde::Serialize, serde::Deserialize, Job)]
#[job(kind = "greet")]
struct Greet(String);

#[handler]
async fn greet(Greet(name): Greet) {
    println!("Hello, {name}!");
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = Client::connect(&std::env::var("DATABASE_URL").expect("set DATABASE_URL")).await?;
    client.migrate().await?;
    client.enqueue(&Greet("world".into())).await?;
    Ok(Worker::builder(client).run().await?)
}
