select json_build_object(
    'items', array(select k from evenkeel._resource_key_infos($4, page.keys[:$3::int]) k),
    'cursor', case when cardinality(page.keys) > $3::int then page.keys[$3::int] end
)::text
from evenkeel._page_of_resource_keys($4, $1, $2, $3::int + 1) page(keys)
