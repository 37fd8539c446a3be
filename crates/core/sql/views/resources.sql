-- Every resource that has a setting, or that jobs hold or wait for.
create or replace view evenkeel.resources as
select n.name collate "C" as name, info.* from evenkeel._resource_names() n, evenkeel._resource_info(n.name) info;

-- What each resource gives the keys of each tier for which it has limits.
create or replace view evenkeel.resource_tier_limits as
select substr(q.name, 2) as resource, t.tier, l.*
from evenkeel._queue q, unnest(q.tiers[2:]) t(tier), evenkeel._resource_limits_of(q.id, t.tier, null) l
where q.is_resource;
