-- A unique key within one name of its kind, and its group.
create or replace function evenkeel._scoped_key(kind text, group_key text, unique_key text) returns bytea
language sql stable as $$
    select convert_to(kind, 'UTF8') || decode('00', 'hex') || convert_to(group_key, 'UTF8') || decode('00', 'hex')
        || convert_to(unique_key, 'UTF8')
$$;

-- A job's unique key under each name of its kind that its producer or a worker has declared, in order. A job takes them
-- all, so programs from before and after a renaming meet on the old name, which is the only one that both know.
create or replace function evenkeel._scoped_keys(queue text, kind text, group_key text, options jsonb) returns table (keys bytea[])
language sql stable as $$
    select array(
        select distinct evenkeel._scoped_key(known.name, $3, $4 ->> 'unique_key')
        from (
            select $2 collate "C"
            union all select jsonb_array_elements_text($4 -> 'aliases')
            union all select unnest(k.names) from evenkeel._kind k where k.queue = $1 and k.kind = $2
        ) known(name)
        order by 1)
    offset 0
$$;
