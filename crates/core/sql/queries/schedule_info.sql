-- The query behind ScheduleInfo: a page of the schedules with a group and a name, where those are given.
-- Times are microseconds since 1970.
select coalesce(json_agg(json_build_object(
    'name', s.name, 'group', nullif(s.group_key, ''), 'declared', s.declared,
    'cron', s.cron, 'time_zone', s.time_zone, 'every_ms', s.every_ms, 'missed_ticks', s.missed_ticks, 'overlap', s.overlap,
    'queue', s.queue, 'kind', s.kind, 'priority', s.priority, 'payload', s.payload,
    'next_tick', (extract(epoch from s.next_tick) * 1e6)::bigint,
    'last_tick', (extract(epoch from s.last_tick) * 1e6)::bigint,
    'last_job_id', s.last_job_id, 'error', s.error
) order by s.group_key, s.name), '[]')::text
from (
    select * from evenkeel._schedule_in_effect s
    where ($1 is null or s.group_key = $1) and ($2 is null or s.name = $2) and ($4 is null or (s.group_key, s.name) > ($3, $4))
    order by s.group_key, s.name limit $5::int
) s
