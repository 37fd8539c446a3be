-- Whether a group has no job in this stream, parked or not.
create or replace function evenkeel._is_dry(stream bytea, group_key text) returns boolean
language sql stable as $$
    select not exists (select from evenkeel._first_in(evenkeel._lane(evenkeel._parked_stream(stream), group_key)))
        and not exists (select from evenkeel._first_in(evenkeel._lane(stream, group_key)))
$$;
