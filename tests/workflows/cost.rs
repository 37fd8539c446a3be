//! Costs in buffers, with plans that were made for empty tables.

use evenkeel_tests::{
    meter::{MOST_GROWTH, Meter},
    scene::{queue, take},
};

/// Runs a parent with this many children and a tenth as many steps, and returns the buffers of each part of its life.
async fn life_of_a_parent(meter: &Meter, children: usize) -> Vec<u64> {
    meter.add_groups("work", "parent", 1).await;
    let parent = take(&queue(&meter.fixture), 1).await.remove(0);
    let (id, claim, steps) = (parent.id(), parent.claim_token(), children / 10);
    let calls = [
        format!(
            "(select evenkeel._store_steps(array_agg({id}::bigint), array_agg({claim}), array_agg(n::text), array_agg('step'::text),
                array_agg('1'::text), array_agg(0::float8)) from generate_series(1, {steps}) n) stored"
        ),
        format!(
            "(select evenkeel._begin_children({id}, {claim}, 'all', {children}, '1 hour'), evenkeel._link_children({id}, 'all', evenkeel._insert(
                array_agg('parts'::text), array_agg('part'::text), array_agg(''::text), array_agg('1'::text), null, null, null,
                array_agg('{{\"parent\": {id}}}'::jsonb), false), '{{}}', true) from generate_series(1, {children})) linked"
        ),
        format!("evenkeel._read_steps({id}, {claim}, null, 1000000)"),
        format!("evenkeel._finish_attempts('{{{id}}}', '{{{claim}}}', '{{suspended}}', array['[\"all\"]'], null)"),
        "evenkeel._claim_for_fetch('parts', '{part}', '{20}', 20, 100, 3600)".to_owned(),
        "(select evenkeel._finish_attempts(array_agg(id order by id), array_agg(claim), array_agg('succeeded'::text), null, null) from evenkeel._running) ended"
            .to_owned(),
        format!("evenkeel._workflow_info({id})"),
    ];
    let mut buffers = Vec::new();
    for call in calls {
        buffers.push(meter.buffers(&call).await);
        meter.connection.batch_execute(&format!("select * from {call}")).await.unwrap();
    }
    buffers
}

#[tokio::test]
async fn children_and_steps_cost_in_proportion_and_a_childs_end_the_same_among_any_number() {
    let meter = Meter::empty().await;
    let (few, many) = (life_of_a_parent(&meter, 300).await, life_of_a_parent(&meter, 3000).await);
    println!("buffers: {few:?}, and with ten times as many {many:?}");
    for (part, growth) in [(0, 10.0), (1, 10.0), (2, 10.0), (3, 1.0), (5, 1.0), (6, 10.0)] {
        assert!(many[part] as f64 <= few[part] as f64 * growth * MOST_GROWTH, "part {part} has grown");
    }
}

#[tokio::test]
async fn suspended_jobs_add_nothing_to_a_claim_or_to_upkeep() {
    let (meter, claim) = Meter::with_baseline().await;
    let upkeep =
        "(select evenkeel._run_due_errands(), evenkeel._promote_due_jobs('{main}'), evenkeel._purge_jobs(100)) idle";
    let idle = meter.buffers(upkeep).await;
    let suspend = "
        select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('small ' || n % 10), array_agg('null'::text),
            null, array_agg(evenkeel._never()), null, array_agg('{\"waits\": [\"nap\"]}'::jsonb), false) from generate_series(1, 20000) n;
        insert into evenkeel._step (job_id, name, kind, began_at, until) select id, 'nap', 'sleep', now(), now() + '1 day' from evenkeel._scheduled;
        select evenkeel._begin_suspensions(array_agg(id)) from evenkeel._scheduled group by id / 1000";
    meter.fixture.execute(suspend).await;
    assert_eq!(meter.fixture.value::<i64>("select count(*) from evenkeel._errand").await, 20_000);
    let beside = meter.buffers(upkeep).await;
    assert!(beside <= idle + 12, "upkeep took {idle} buffers, and now takes {beside}");
    meter.assert_flat(claim).await;
}
