-- For each resource, one key that can never give an old ready job what it costs.
select coalesce(json_agg(json_build_array(k.resource, k.key, k.cost, k.most_cost)), '[]')::text
from (
    select distinct on (k.resource) k.* from evenkeel._read_use_rooms((select jsonb_agg(u) from evenkeel._oldest_ready_uses() u), now()) k
    where k.cost > k.most_cost order by k.resource, k.key
) k
