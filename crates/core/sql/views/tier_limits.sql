-- What each queue gives the groups of each tier for which it has limits.
create or replace view evenkeel.tier_limits as
select q.name as queue, t.tier, l.*, quota.*
from evenkeel._queue q, unnest(q.tiers[2:]) t(tier), evenkeel._limits_of(q.id, false, t.tier, null) l, evenkeel._quota_of(q.id, t.tier, null) quota
where not q.is_resource;
