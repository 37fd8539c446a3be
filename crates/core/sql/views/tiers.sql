-- Every tier that has a member, or limits in some queue.
create or replace view evenkeel.tiers as
select n.name collate "C" as name, info.* from evenkeel._tier_names() n, evenkeel._tier_info(n.name) info;
