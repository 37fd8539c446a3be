-- A worker's poll, for all its queues at once. It stands in for every notification that may be missed.
create or replace function evenkeel._look(
    worker_id bigint, queues text[],
    out ready_queue_ids int[], out mixed_queue_ids int[], out cancelled_ids bigint[], out cancelled_claims bigint[],
    out next_due_seconds float8
)
language plpgsql as $$
#variable_conflict use_variable
declare
    worker evenkeel._worker := (select w from evenkeel._worker w where w.id = worker_id);
begin
    ready_queue_ids := array(
        select served.id
        from (select s.id, array_agg(s.kind) as kinds from unnest(worker.kinds, worker.stream_queue_ids) s(kind, id) group by s.id) served,
            lateral (select q from evenkeel._queue q where q.id = served.id offset 0) stored
        where (select true from evenkeel._unread_mail(stored.q) limit 1) or (stored.q).closed_pools is not null
            or (select true from evenkeel._note n where n.queue = (stored.q).name limit 1)
            or evenkeel._has_turns((stored.q).book, evenkeel._pool_of(stored.q, served.kinds[1]), served.kinds)
            -- A claim learns when a sleeper is due.
            or evenkeel._next_wake(served.id, (stored.q).book) is not null);

    -- Queues where another worker serves a kind that this one does not, and so may want a slot that it frees.
    mixed_queue_ids := array(
        select distinct s.queue_id
        from (
            select s.* from evenkeel._worker other, unnest(other.streams, other.stream_queue_ids) s(stream, queue_id) where other.streams <> worker.streams
            except select * from unnest(worker.streams, worker.stream_queue_ids)
        ) s where s.queue_id = any(worker.queue_ids));

    select coalesce(array_agg(r.id), '{}'), coalesce(array_agg(r.claim), '{}') into cancelled_ids, cancelled_claims
    from evenkeel._running r where r.cancelling and r.worker_id = worker_id;

    next_due_seconds := date_part('epoch', least(
        (select min(first.run_at) from unnest(queues) q(name), lateral (
            select s.run_at from evenkeel._scheduled s where s.queue = q.name order by s.run_at limit 1
        ) first),
        (select min(w.expires_at) from evenkeel._worker w where w.id <> worker_id)
    ) - clock_timestamp());
end $$;
call evenkeel._pin_plans('evenkeel._look');
