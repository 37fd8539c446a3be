-- What each group has used on each day. Jobs without a group have a branch of their own, so that a query for one key can use the index.
create or replace view evenkeel.usage as
select u.day, u.queue, u.kind, u.group_key, sum(u.attempts)::bigint as attempts, sum(u.slot_seconds) as slot_seconds
from (
    select u.day, u.queue, u.kind, u.group_key, u.attempts, u.slot_seconds from evenkeel._usage u where u.group_key <> ''
    union all
    select u.day, u.queue, u.kind, null as group_key, u.attempts, u.slot_seconds from evenkeel._usage u where u.group_key = ''
    union all
    select evenkeel._utc_day(e.ended_at) as day, e.queue, e.kind, nullif(unnest(e.group_keys), '') as group_key, 1 as attempts, unnest(e.seconds) as slot_seconds
    from evenkeel._usage_entry e
) u
group by u.day, u.queue, u.kind, u.group_key;
