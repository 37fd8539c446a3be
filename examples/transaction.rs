//! Enqueue in a transaction: the job exists if, and only if, the row that it is about does.

use anyhow::Context as _;
use evenkeel::{Client, Job, Worker, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", queue = "mail")]
struct Welcome {
    email: String,
}

#[handler]
async fn welcome(job: Welcome) {
    println!("Welcome, {}!", job.email);
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL connection string")?;
    let client = Client::connect(&url).await?;
    client.migrate().await?;

    let mut connection = client.pool().get().await?;
    connection.batch_execute("create temporary table accounts (email text primary key)").await?;

    for (email, card_is_accepted) in [("ada@example.com", true), ("bob@example.com", false)] {
        let transaction = connection.transaction().await?;
        transaction.execute("insert into accounts values ($1)", &[&email]).await?;
        let id = client.enqueue(&Welcome { email: email.into() }).on(&transaction).await?;
        if card_is_accepted {
            transaction.commit().await?;
        } else {
            transaction.rollback().await?;
        }

        match client.job(id).get().await? {
            Some(job) => println!("{email} was committed, and job {id} is {}", job.state()),
            None => println!("{email} was rolled back, and job {id} does not exist"),
        }
    }

    println!("Working until Ctrl-C.");
    Ok(Worker::builder(client).run().await?)
}
