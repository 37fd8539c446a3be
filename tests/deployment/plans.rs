//! The rule in core's `build.rs`, as the catalog shows its result.

use evenkeel_tests::Fixture;

async fn settings_of(fixture: &Fixture, function: &str) -> Vec<String> {
    fixture
        .value(&format!("select coalesce(proconfig, '{{}}') from pg_proc where oid = 'evenkeel.{function}'::regproc"))
        .await
}

#[tokio::test]
async fn a_call_is_pinned_where_it_first_queries_a_table_and_not_again_below() {
    let fixture = Fixture::new().await;
    // Called by a procedure, by a public function without a query, by a view, and by the Rust as well as by pinned SQL.
    for function in ["_claim_jobs", "_purge_jobs", "_queue_info", "_find_jobs", "_finish_attempts"] {
        let settings = settings_of(&fixture, function).await;
        assert!(settings.contains(&"enable_seqscan=off".to_owned()), "{function}: {settings:?}");
        assert_eq!(settings.contains(&"lock_timeout=10s".to_owned()), function != "_finish_attempts", "{function}");
    }
    // A helper of the claim, one that is exempt, one to be inlined, a procedure that commits, and one without a query.
    for function in ["_take_turns", "_admit", "_ready_row", "_exchange", "purge"] {
        assert_eq!(settings_of(&fixture, function).await, [""; 0], "{function}");
    }
    assert!(settings_of(&fixture, "_fold_usage").await.contains(&"enable_seqscan=on".to_owned()));
}
