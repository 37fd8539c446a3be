-- Every tier that has a member, or limits in some queue or resource.
create or replace view evenkeel.tiers as
select n.name collate "C" as name, info.*,
    array(select substr(q.name, 2) from evenkeel._queue q where n.name = any(q.tiers) and q.is_resource order by q.name) as resources
from evenkeel._tier_names() n, evenkeel._tier_info(n.name) info;
