-- The resources that a job from SQL uses. The rules are those of uses.rs.

-- What is wrong with them, or null.
create or replace function evenkeel._uses_fault(uses jsonb) returns text
language plpgsql stable as $$
declare
    shape constant text := 'write uses as [{"resource": "tokens", "key": "acme", "cost": 900}], where the key and the cost are optional';
    used jsonb;
    fault text;
begin
    if uses is null or uses = 'null' then
        return null;
    elsif jsonb_typeof(uses) <> 'array' or uses @? 'strict $[*] ? (@.type() != "object")' then
        return 'the uses are not an array of objects: ' || shape;
    end if;
    for used in select jsonb_array_elements(uses) loop
        fault := coalesce(
            (select format('a use has the unknown field %s: %s', to_json(f.name), shape)
                from jsonb_object_keys(used - '{resource, key, cost}'::text[]) f(name) limit 1),
            case when jsonb_typeof(used -> 'resource') is distinct from 'string' then 'a use names no resource: ' || shape end,
            evenkeel._name_fault('resource', used ->> 'resource'),
            case when jsonb_typeof(used -> 'key') not in ('string', 'number', 'null') then
                format('the %s resource key is neither a string nor a number', used -> 'resource') end,
            evenkeel._key_fault((used -> 'resource')::text || ' resource', used ->> 'key'),
            evenkeel._cost_fault(used ->> 'resource', used -> 'cost'));
        if fault is not null then
            return fault;
        end if;
    end loop;

    uses := evenkeel._stored_uses(uses);
    if jsonb_array_length(uses) > 16 then
        return format('the job uses %s keys of resources, and the limit is 16', jsonb_array_length(uses));
    end if;
    return (select min(evenkeel._cost_fault(u.merged ->> 'resource', u.merged -> 'cost')) from jsonb_array_elements(uses) u(merged));
end $$;

create or replace function evenkeel._cost_fault(resource text, cost jsonb) returns text
language sql stable as $$
    select case
        when cost = 'null' then null
        when jsonb_typeof(cost) <> 'number' or cost @? '$ ? (@ != @.floor())' then
            format('the cost of the resource %s is %s, and must be a whole number', to_json(resource), left(cost::text, 40))
        when cost < '0' or cost > '1000000000' then
            format('the cost of the resource %s is %s, and must be from 0 to 1000000000', to_json(resource), left(cost::text, 40))
    end
$$;

-- Valid uses as they are stored: whole, in order, and with one for each resource and key. Null if there are none.
create or replace function evenkeel._stored_uses(uses jsonb) returns jsonb
language sql immutable strict as $$
    select jsonb_agg(to_jsonb(merged) order by merged.resource, merged.key)
    from (
        select u.resource collate "C" as resource, coalesce(u.key, '*') collate "C" as key, sum(greatest(u.cost, 1)::bigint) as cost
        from jsonb_to_recordset(nullif(uses, 'null')) u(resource text, key text, cost numeric)
        group by 1, 2
    ) merged
$$;
