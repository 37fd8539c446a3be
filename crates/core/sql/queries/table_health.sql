-- What the statistics say of each table of the schema $1, and whether autovacuum runs at all.
select json_build_array(
    current_setting('autovacuum')::boolean and current_setting('track_counts')::boolean,
    coalesce(json_agg(t order by t.name), '[]'))::text
from (
    select format('%I.%I', s.schemaname, s.relname) as name,
        -- The running count starts from 0 after a crash.
        greatest(s.n_live_tup, c.reltuples::bigint, 0) as live_rows,
        greatest(s.n_dead_tup, 0) as dead_rows,
        coalesce(pg_indexes_size(c.oid), 0) as index_bytes,
        coalesce((
            select o.option_value::boolean from pg_options_to_table(c.reloptions) o where o.option_name = 'autovacuum_enabled'
        ), true) as is_vacuumed
    from pg_catalog.pg_stat_user_tables s join pg_catalog.pg_class c on c.oid = s.relid
    where s.schemaname = $1
) t
