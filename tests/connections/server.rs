use evenkeel::Client;
use evenkeel_testing::{Postgres, PostgresBuilder};

use crate::connections::certificates::Certificates;

/// A server with TLS, where each role's name says how it may log in.
pub(crate) struct Server {
    pub(crate) postgres: Postgres,
    pub(crate) certificates: Certificates,
}

pub(crate) const PASSWORD: &str = "zq9 p@ss/w:rd?#%&'é";
pub(crate) const ESCAPED_PASSWORD: &str = "zq9%20p%40ss%2Fw%3Ard%3F%23%25%26%27%C3%A9";

impl Server {
    /// Its certificate is from `ca`, for `db.test` and 127.0.0.1.
    pub(crate) async fn start() -> Self {
        let certificates = Certificates::new();
        certificates.issue("server", "common.test", "ca", "subjectAltName=DNS:db.test,IP:127.0.0.1");
        Self::with(certificates).await
    }

    /// Presents the certificate named `server`.
    pub(crate) async fn with(certificates: Certificates) -> Self {
        let postgres = builder(&certificates).start();
        let roles = format!(
            "create role tls_only login; create role plain_only login;
             create role by_certificate login; create role by_password login password $${PASSWORD}$$"
        );
        let client = Client::connect(postgres.url()).await.unwrap();
        let connection = client.pool().get().await.unwrap();
        connection.batch_execute(&roles).await.unwrap();
        Self { postgres, certificates }
    }

    /// Changes settings, and presents the certificate of this name from now on.
    pub(crate) async fn reconfigure(&self, certificate: &str, settings: &[(&str, &str)]) {
        let client = connect(&format!("{}?sslmode=disable", self.postgres.url())).await;
        let connection = client.pool().get().await.unwrap();
        let directory: String = connection.query_one("show data_directory", &[]).await.unwrap().get(0);
        for ending in ["crt", "key"] {
            let contents = self.certificates.read(&format!("{certificate}.{ending}"));
            std::fs::write(format!("{directory}/server.{ending}"), contents).unwrap();
        }
        for (name, value) in settings {
            connection.batch_execute(&format!("alter system set {name} = '{value}'")).await.unwrap();
        }
        // The server tells its sessions just before it loads the files, and takes no new connection in between.
        let loaded = async || ask(&client, "pg_conf_load_time()").await;
        let before = loaded().await;
        connection.batch_execute("select pg_reload_conf()").await.unwrap();
        evenkeel_tests::eventually("the server has reloaded", async || loaded().await != before).await;
    }

    /// A URL for the host `db.test`, in whose query `$` stands for the certificates' directory.
    pub(crate) fn url(&self, credentials: &str, query: &str) -> String {
        let port = self.postgres.port();
        let query = query.replace('$', &self.certificates.path(""));
        format!("postgres://{credentials}@db.test:{port}/postgres?hostaddr=127.0.0.1&{query}")
    }
}

fn builder(certificates: &Certificates) -> PostgresBuilder {
    Postgres::builder()
        .file("server.crt", certificates.read("server.crt"))
        .file("server.key", certificates.read("server.key"))
        .file("ca.crt", certificates.read("ca.crt"))
        .setting("ssl", "on")
        .setting("ssl_ca_file", "ca.crt")
        .hba([
            "local all postgres trust",
            "host all postgres 127.0.0.1/32 trust",
            "hostssl all tls_only 127.0.0.1/32 trust",
            "hostnossl all plain_only 127.0.0.1/32 trust",
            "hostssl all by_certificate 127.0.0.1/32 cert",
            "host all by_password 127.0.0.1/32 scram-sha-256",
        ])
}

/// The value of an SQL expression, on a connection from the client's pool.
pub(crate) async fn ask(client: &Client, expression: &str) -> String {
    let connection = client.pool().get().await.unwrap();
    let query = format!("select ({expression})::text from pg_stat_ssl where pid = pg_backend_pid()");
    connection.query_one(&query, &[]).await.unwrap().get(0)
}

pub(crate) async fn connect(url: &str) -> Client {
    Client::connect(url).await.unwrap_or_else(|error| panic!("{url}: {error}"))
}

pub(crate) async fn is_encrypted(url: &str) -> bool {
    ask(&connect(url).await, "ssl").await == "true"
}

pub(crate) async fn assert_fails(url: &str, cause: &str) {
    let error = Client::connect(url).await.expect_err(url).to_string();
    assert!(error.contains(cause), "{url}: {error}");
}
