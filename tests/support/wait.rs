use std::time::{Duration, Instant};

/// How long any awaited event may take. It is generous, because it bounds only failing tests.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `has_happened` says so.
pub async fn eventually(what: &str, mut has_happened: impl AsyncFnMut() -> bool) {
    let began_at = Instant::now();
    within_patience(what, async {
        while !has_happened().await {
            // Most questions are queries, and a long wait should leave the processors to other tests.
            let pause = (began_at.elapsed() / 20).clamp(Duration::from_millis(10), Duration::from_millis(50));
            tokio::time::sleep(pause).await;
        }
    })
    .await;
}

/// Fails the test, naming `what`, if `future` does not finish.
pub async fn within_patience<T>(what: &str, future: impl IntoFuture<Output = T>) -> T {
    let result = tokio::time::timeout(PATIENCE, future).await;
    result.unwrap_or_else(|_| panic!("waited {PATIENCE:?} in vain for: {what}"))
}
