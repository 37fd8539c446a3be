use std::time::Duration;

/// How long any awaited event may take. It is generous, because it bounds only failing tests.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `has_happened` says so.
pub async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    within_patience(what, async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// Fails the test, naming `what`, if `future` does not finish.
pub async fn within_patience<T>(what: &str, future: impl IntoFuture<Output = T>) -> T {
    let result = tokio::time::timeout(PATIENCE, future).await;
    result.unwrap_or_else(|_| panic!("waited {PATIENCE:?} in vain for: {what}"))
}
