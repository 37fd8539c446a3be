-- The schema's version, and the oldest whose programs work on it. In a schema that was dumped without its data, the
-- defaults of the two columns tell them. Version 1 had none.
select
    coalesce(max(version), (
        select pg_get_expr(adbin, adrelid)::int from pg_catalog.pg_attrdef
        where adrelid = 'evenkeel._migration'::regclass and adnum = 1), 1) as version,
    coalesce(max(compatible_from), (
        select pg_get_expr(adbin, adrelid)::int from pg_catalog.pg_attrdef
        where adrelid = 'evenkeel._migration'::regclass and adnum = 2), 1) as compatible_from
from evenkeel._migration
