-- The views of tiers, holds, moves, schedules and subscriptions.

-- Every tier that has a member, or limits in some queue or resource.
create or replace view evenkeel.tiers as
select n.name collate "C" as name, info.*,
    array(select substr(q.name, 2) from evenkeel._queue q where n.name = any(q.tiers) and q.is_resource order by q.name) as resources
from evenkeel._tier_names() n, evenkeel._tier_info(n.name) info;

-- What each queue gives the groups of each tier for which it has limits.
create or replace view evenkeel.tier_limits as
select q.name as queue, t.tier, l.*, quota.*
from evenkeel._queue q, unnest(q.tiers[2:]) t(tier), evenkeel._limits_of(q.id, false, t.tier, null) l, evenkeel._quota_of(q.id, t.tier, null) quota
where not q.is_resource;

create or replace view evenkeel.holds as
select h.group_key, h.name, h.since from evenkeel._hold h;

-- The kinds whose jobs go to another queue than the one that their producers name.
create or replace view evenkeel.kind_moves as
select m.kind, m.queue as from_queue, m.to_queue from evenkeel._kind_move m;

-- The stored schedules, and those that a live worker declares and no stored one replaces.
create or replace view evenkeel._schedule_in_effect as
select s.*, case when s.error is null and s.due_at > s.settled_until then s.due_at end as next_tick
from evenkeel._schedule s
where not s.declared or (
    exists (select from evenkeel._worker w where w.id = any(s.declared_by) and not w.dead)
    and not exists (
        select from evenkeel._schedule stored
        where stored.group_key = s.group_key and stored.name = s.name and not stored.declared offset 0));

-- Every schedule that is in effect.
create or replace view evenkeel.schedules as
select name, nullif(group_key, '') as group_key, declared as is_declared,
    cron, time_zone, every_ms * interval '1 millisecond' as every, missed_ticks, overlap,
    queue, kind, priority, payload::json, next_tick, last_tick, last_job_id, error
from evenkeel._schedule_in_effect;

-- The kinds that get a job for each message of a topic.
create or replace view evenkeel.subscriptions as
select topic, kind, aliases, queue, priority, owner from evenkeel._subscription;
