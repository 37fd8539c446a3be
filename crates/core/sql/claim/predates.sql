-- Whether any ready job of a group has an id up to `horizon`. It costs one probe for each priority in use.
create or replace function evenkeel._predates(streams bytea[], group_key text, horizon bigint) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
declare
    stream bytea;
    below int;
    first_id bigint;
begin
    foreach stream in array streams loop
        below := 32768;
        loop
            select j.priority, j.id into below, first_id from evenkeel._ready j
            where j.lane = evenkeel._lane(stream, group_key) and j.priority < below
            order by j.priority desc, j.id limit 1;
            exit when not found;
            if first_id <= horizon then
                return true;
            end if;
        end loop;
    end loop;
    return false;
end $$;
