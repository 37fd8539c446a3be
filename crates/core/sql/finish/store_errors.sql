-- Stores the long errors of failed attempts, and deletes those that no failure names.
--
-- An outage fails many jobs, many times each, with one error. So a long error is stored once, and failures name it by its hash.
-- Nobody waits here: whoever cannot lock a copy stores another, or leaves it for later.

-- Makes sure of a copy that lasts for as long as a failure of this transaction names it, and returns its hash.
create or replace function evenkeel._store_error(error text) returns bytea
language plpgsql as $$
#variable_conflict use_variable
declare
    hash bytea := sha256(convert_to(error, 'UTF8'));
begin
    perform from evenkeel._error e where e.hash = hash limit 1 for key share skip locked;
    if not found then
        insert into evenkeel._error values (hash, clock_timestamp() + interval '1 day', error);
    end if;
    return hash;
end $$;

-- Deletes those of these errors that no failure names.
create or replace function evenkeel._delete_unused_errors(hashes bytea[]) returns void
language plpgsql as $$
declare
    unused tid[];
begin
    -- Only a statement after the lock, with a snapshot of its own, sees every failure.
    if current_setting('transaction_isolation') = 'read committed' then
        unused := array(
            select e.ctid from evenkeel._error e
            where e.hash = any(hashes) and not exists (select from evenkeel._failure f where f.error_hash = e.hash)
            for update skip locked);
        delete from evenkeel._error e
        where e.ctid = any(unused) and not exists (select from evenkeel._failure f where f.error_hash = e.hash);
    end if;
end $$;

-- Looks at each error once a day, for those that were left. Returns how many it looked at.
create or replace function evenkeel._purge_errors(batch int) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    hashes bytea[];
begin
    with checked as (
        update evenkeel._error e set check_at = now + interval '1 day'
        where e.ctid = any(array(
            select due.ctid from evenkeel._error due where due.check_at < now
            order by due.check_at limit batch for no key update skip locked))
        returning e.hash
    )
    select coalesce(array_agg(checked.hash), '{}') into hashes from checked;
    perform evenkeel._delete_unused_errors(hashes) where hashes <> '{}';
    return cardinality(hashes);
end $$;
