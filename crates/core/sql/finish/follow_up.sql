-- Enqueues a follow-up for each of these finished jobs that is dead, and whose kind declares one.
create or replace function evenkeel._follow_up(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._insert(
        array_agg(k.on_dead_queue), array_agg(k.on_dead_kind), array_agg(j.group_key),
        array_agg(evenkeel._payload_of(j.id, j.created_at, j.payload)::text), array_agg(k.on_dead_priority), null, null,
        array_agg(jsonb_build_object('dead_job', jsonb_build_object('id', j.id, 'error', coalesce(
            (select f.error from evenkeel._failed_attempt f where f.job_id = j.id order by f.claim desc limit 1), '')))),
        true)
    from (
        -- The offset keeps the state out of the scan, where it would invite the index by age.
        select f.id, f.created_at, f.state, f.queue, f.kind, f.group_key, f.payload from evenkeel._finished f
        where f.id = any(job_ids) order by f.id offset 0
    ) j, lateral (
        select * from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind limit 1
    ) k
    where j.state = 'dead' and k.on_dead_kind is not null
    having count(*) > 0;
end $$;
