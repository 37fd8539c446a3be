-- Keeps the functions that run with the owner's rights closed to other roles.

-- Our functions that run with the owner's rights and that every role may call. A migration leaves none, but a restore
-- without privileges opens them all. The schema may also hold the application's own, which are none of our business.
create or replace function evenkeel._exposed_functions() returns setof regprocedure
language sql stable as $$
    select p.oid from pg_catalog.pg_proc p, pg_catalog.pg_class ours
    where ours.oid = 'evenkeel._migration'::regclass and p.pronamespace = ours.relnamespace and p.proowner = ours.relowner
        and p.prosecdef and starts_with(p.proname, '_') and 'search_path=pg_catalog, pg_temp' = any(p.proconfig)
        -- Asked of another schema's function, this would fail if that is being dropped.
        and case when p.pronamespace = ours.relnamespace then has_function_privilege('public', p.oid, 'execute') end
    order by p.proname
$$;

-- Puts back the privileges that a migration sets, if a restore has lost them. Otherwise it only reads.
-- Returns false if they are lost and the caller cannot mend that: it is not the owner, or cannot write.
create or replace function evenkeel.mend_privileges() returns boolean
language plpgsql as $$
declare
    ours record;
    exposed regprocedure;
begin
    if not exists (select from evenkeel._exposed_functions()) then
        return true;
    end if;
    select c.relowner, n.nspname into ours
    from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    where c.oid = 'evenkeel._migration'::regclass;
    if not pg_has_role(ours.relowner, 'usage') or current_setting('transaction_read_only')::boolean then
        return false;
    end if;

    -- A migration's lock. Of two changes of one privilege at once, one would fail.
    perform pg_advisory_xact_lock(hashtextextended('evenkeel migration of ' || ours.nspname, 0));
    for exposed in select * from evenkeel._exposed_functions() loop
        execute format('revoke execute on routine %s from public', exposed);
    end loop;
    grant select on evenkeel._migration to public;
    return true;
end $$;
