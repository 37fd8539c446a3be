-- For tests: ends the next delay, sleep or, if $4, signal's timeout among the jobs of these queues and kinds, passing over those in $3.
-- It also ends the snoozes and refills the rates of those queues and of all resources. Returns whether there was such a snooze or rate.
with next as (
    select s.id, wait.name from evenkeel._scheduled s
    left join lateral (
        select step.name, step.until from jsonb_array_elements_text(s.options -> 'waits') w(name), evenkeel._step_named(s.id, w.name) step
        where step.kind = 'sleep' or (step.kind = 'signal' and $4::boolean)
    ) wait on true
    where (s.queue, s.kind) in (select * from unnest($1::text[], $2::text[])) and s.id <> all($3::bigint[])
        and coalesce(wait.until, s.run_at) < evenkeel._never()
    order by coalesce(wait.until, s.run_at), s.id limit 1
), due as (
    update evenkeel._scheduled j set run_at = least(j.run_at, clock_timestamp()) from next where j.id = next.id and next.name is null
), over as (
    update evenkeel._step s set until = least(s.until, clock_timestamp()) from next where s.job_id = next.id and s.name = next.name
), timer as (
    update evenkeel._errand e set due_at = least(e.due_at, clock_timestamp()) from next where e.job_id = next.id
), woken as (
    delete from evenkeel._snooze s using evenkeel._queue q
    where q.id = s.queue_id and (q.name = any($1) or q.is_resource) and s.until > clock_timestamp()
    returning q.name as queue, s.group_key
), refilled as (
    delete from evenkeel._bucket b using evenkeel._queue q where q.id = b.queue_id and (q.name = any($1) or q.is_resource)
    returning q.name as queue, b.group_key
), roused as materialized (
    select evenkeel._lock_limits(w.queue), evenkeel._wake_groups(w.queue, array_agg(w.group_key))
    from (table woken union table refilled) w group by w.queue
)
select (count(*) > 0)::text from roused
