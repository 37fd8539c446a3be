-- Whoever has held back vacuum for more than $1 seconds or, where no time is known, 100,000 transactions.
-- The text of a query is left out, since it can hold secrets.
select coalesce(json_agg(h), '[]')::text
from (
    select h.sort, h.name, h.role, h.application, h.state, h.transactions,
        floor(greatest(date_part('epoch', clock_timestamp() - h.since), case when h.since is not null then 0 end))::bigint as seconds
    from (
        select case a.backend_type when 'walsender' then 'standby' else 'session' end, a.pid::text, a.usename::text,
            nullif(a.application_name, ''), a.state, a.xact_start, greatest(age(a.backend_xmin), age(a.backend_xid))
        from pg_catalog.pg_stat_activity a
        -- A snapshot counts only in its own database, but a transaction that writes is in every database's snapshots.
        where (a.backend_xid is not null or a.backend_xmin is not null and coalesce(a.datname = current_database(), true))
            and a.pid <> pg_backend_pid() and a.backend_type is distinct from 'autovacuum worker'
        union all
        select 'prepared', p.gid, p.owner::text, null, null, p.prepared, age(p.transaction)
        from pg_catalog.pg_prepared_xacts p
        union all
        select 'slot', s.slot_name::text, null, null, case when s.active then 'active' else 'inactive' end, null, age(s.xmin)
        from pg_catalog.pg_replication_slots s where s.xmin is not null
    ) h(sort, name, role, application, state, since, transactions)
    where coalesce(date_part('epoch', clock_timestamp() - h.since) > $1::float8, h.transactions > 100000)
    order by h.transactions desc, h.since
    limit 10
) h
