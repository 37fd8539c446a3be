-- Copies the first row of a private table until there are `jobs` of it, `in_group` to a group, in the order of
-- its indexes. The row comes from Evenkeel itself, so the copies are right whatever other columns it has.
-- The times in the column `spread` are set a millisecond apart, and end at the original's.
create function pg_temp.multiply(target regclass, jobs bigint, in_group bigint, spread text) returns bigint
language plpgsql as $$
declare
    last_id bigint := setval('evenkeel._job_id', nextval('evenkeel._job_id') + jobs);
    key constant text := $key$'t' || lpad((n / $3)::text, 7, '0')$key$;
    columns text;
    copies text;
    added bigint;
begin
    select string_agg(quote_ident(attname), ', ' order by attnum),
        string_agg(case attname
            when 'id' then '$1 - $2 + n'
            when 'group_key' then key
            when 'lane' then format('evenkeel._lane(evenkeel._stream(original.queue, original.kind), %s)', key)
            when 'payload' then format($json$('{"n":' || n::text || ',"g":"' || %s || '","ms":0}')::json$json$, key)
            when spread then format($time$original.%I - ($2 - n) * interval '1 ms'$time$, attname)
            else format('original.%I', attname)
        end, ', ' order by attnum)
    into columns, copies
    from pg_attribute
    where attrelid = target and attnum > 0 and not attisdropped and attgenerated = '';

    -- In a select list, generate_series streams its rows. In a from list it would first store them all.
    execute format(
        'insert into %1$s (%2$s) select %3$s
         from (select *, generate_series(1, $2 - 1) n from (select * from %1$s limit 1) first_row) original',
        target, columns, copies)
    using last_id, jobs, in_group;
    get diagnostics added = row_count;
    return added + 1;
end $$;
