use std::{net::SocketAddr, time::Duration};

use evenkeel_testing::Postgres;
use sqlx::PgPool;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    task::JoinHandle,
};

const HOUR: Duration = Duration::from_secs(60 * 60);

struct Service {
    address: SocketAddr,
    pool: PgPool,
    stop: oneshot::Sender<()>,
    served: JoinHandle<anyhow::Result<()>>,
}

impl Service {
    async fn start(postgres: &Postgres, deadline: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let url = postgres.url().to_owned();
        let served =
            tokio::spawn(async move { crate::serve(&url, listener, async { _ = stopped.await }, deadline).await });
        let service = Self { address, pool: PgPool::connect(postgres.url()).await.unwrap(), stop, served };
        assert!(service.request("GET /orders/1", "").await.starts_with("HTTP/1.1 404"));
        service
    }

    async fn request(&self, line: &str, body: &str) -> String {
        let headers = "Host: localhost\r\nConnection: close\r\nContent-Type: application/json";
        let request = format!("{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        response
    }
}

async fn holds(pool: &PgPool, condition: &'static str) -> bool {
    sqlx::query_scalar(condition).fetch_one(pool).await.unwrap()
}

async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let happened = async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), happened).await.expect(what);
}

#[tokio::test]
async fn an_order_and_its_job_are_stored_together_or_not_at_all() {
    let postgres = Postgres::start();
    let service = Service::start(&postgres, HOUR).await;

    let placed = service.request("POST /orders", r#"{"shop": "acme", "item": "anvil"}"#).await;
    assert!(placed.starts_with("HTTP/1.1 202") && placed.ends_with(r#"{"id":1}"#), "{placed}");
    eventually("the confirmation", async || service.request("GET /orders/1", "").await.contains(r#""confirmed":true"#))
        .await;

    let refused = service.request("POST /orders", r#"{"shop": "", "item": "anvil"}"#).await;
    assert!(refused.starts_with("HTTP/1.1 422") && refused.contains("the group key is empty"), "{refused}");
    assert!(holds(&service.pool, "select count(*) = 1 from example_orders").await);
}

#[tokio::test]
async fn a_job_that_runs_at_shutdown_finishes_before_the_service_ends() {
    let postgres = Postgres::start();
    let Service { address, pool, stop, served } = Service::start(&postgres, HOUR).await;
    let mut blocker = pool.begin().await.unwrap();
    sqlx::raw_sql("lock table example_orders").execute(&mut *blocker).await.unwrap();
    let enqueue = r#"select evenkeel.enqueue('confirm_order', '{"shop": "acme", "order": 1}', 'orders', 'acme')"#;
    sqlx::raw_sql(enqueue).execute(&pool).await.unwrap();
    eventually("the job's start", async || holds(&pool, "select state = 'running' from evenkeel.jobs").await).await;

    stop.send(()).unwrap();
    eventually("the listener's end", async || TcpStream::connect(address).await.is_err()).await;
    assert!(!served.is_finished());

    blocker.commit().await.unwrap();
    served.await.unwrap().unwrap();
    assert!(holds(&pool, "select state = 'succeeded' from evenkeel.jobs").await);
}

#[tokio::test]
async fn the_worker_stops_at_once_and_a_request_that_never_ends_holds_the_service_only_until_the_deadline() {
    let postgres = Postgres::start();
    for (deadline, request_ends) in [(HOUR, true), (Duration::from_millis(100), false)] {
        let Service { address, pool, stop, served } = Service::start(&postgres, deadline).await;
        let mut request = TcpStream::connect(address).await.unwrap();
        let head = "POST /orders HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
        request.write_all(format!("{head}Content-Length: 2\r\nExpect: 100-continue\r\n\r\n").as_bytes()).await.unwrap();
        request.read_u8().await.unwrap();

        stop.send(()).unwrap();
        eventually("the worker's end", async || holds(&pool, "select count(*) = 0 from evenkeel.workers").await).await;
        if request_ends {
            assert!(!served.is_finished());
            request.write_all(b"{}").await.unwrap();
        }
        eventually("the service's end", async || served.is_finished()).await;
        served.await.unwrap().unwrap();
    }
}
