-- For tests: makes the next scheduled job of these queues and kinds due, passing over the jobs in $3, and ends
-- the snoozes and refills the rates of those queues and of all resources. Returns whether there was such a snooze or rate.
with due as (
    update evenkeel._scheduled j set run_at = least(j.run_at, clock_timestamp())
    where j.id = (
        select s.id from evenkeel._scheduled s
        where (s.queue, s.kind) in (select * from unnest($1::text[], $2::text[])) and s.id <> all($3::bigint[])
        order by s.run_at, s.id limit 1)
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
