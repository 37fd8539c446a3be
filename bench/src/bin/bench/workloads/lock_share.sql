-- The share of the time for which an advisory lock is held, from a look about every millisecond.
create or replace function pg_temp.lock_share(class int, id int, seconds float8) returns float8
language plpgsql as $$
declare
    ends timestamptz := clock_timestamp() + make_interval(secs => seconds);
    looks int := 0;
    held int := 0;
begin
    while clock_timestamp() < ends loop
        perform pg_sleep(0.001);
        looks := looks + 1;
        held := held + exists (
            select from pg_locks
            where locktype = 'advisory' and classid = class::oid and objid = id::oid and objsubid = 2 and granted
        )::int;
    end loop;
    return held::float8 / looks;
end $$;
