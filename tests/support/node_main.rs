//! A worker process for tests. Its one argument is a `NodeSpec` as JSON.

use evenkeel_tests::NodeSpec;

#[tokio::main(worker_threads = 2)]
async fn main() -> anyhow::Result<()> {
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(2);
    });
    let spec: NodeSpec = serde_json::from_str(&std::env::args().nth(1).unwrap_or_default())?;
    spec.builder().run().await.map_err(|error| anyhow::anyhow!("{:?}: {error}", error.kind()))
}
