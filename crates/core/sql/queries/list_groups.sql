select json_build_object(
    'items', array(select g from evenkeel._group_infos($4, page.keys[:$3::int]) g),
    'cursor', case when cardinality(page.keys) > $3::int then page.keys[$3::int] end
)::text
from evenkeel._group_keys($4, $1, $2, $3::int + 1) page(keys)
