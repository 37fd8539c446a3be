use evenkeel_core::Client;
use evenkeel_testing::TestDatabase;

use super::or_panic;

/// A migrated schema that no other test uses. It is dropped with this value.
///
/// It is in the database that `DATABASE_URL` names, or else on a private PostgreSQL that is started from the
/// machine's own binaries, and that all tests of the process share.
///
/// ```
/// # use evenkeel_worker::testing::TestSchema;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let schema = TestSchema::new().await;
/// assert!(schema.client().job(1).get().await.unwrap().is_none());
/// # }
/// ```
#[derive(Debug)]
pub struct TestSchema {
    client: Client,
    database: TestDatabase,
}

impl TestSchema {
    /// Creates and migrates the schema.
    ///
    /// # Panics
    /// If `DATABASE_URL` is set and does not work, or is unset and PostgreSQL does not start.
    pub async fn new() -> Self {
        let database = TestDatabase::new().await;
        let client = Client::builder().url(database.url()).schema(database.schema()).build();
        let client = or_panic("connect to the test's database", client);
        or_panic("migrate the test's schema", client.migrate().await);
        Self { client, database }
    }

    /// A client on the schema.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The URL of the database, for connections of your own.
    pub fn url(&self) -> &str {
        self.database.url()
    }
}
