-- Version 2. Programs that were built for version 1 do not work on it.


-- Unique keys =========================================================================================================

-- The kind's name and its aliases, or null if it has none. A unique key is held under each.
alter table evenkeel._kind add column names text[] collate "C";

-- The job that holds a unique key. The other fields are set if it is waiting, and then its row is locked.
create type evenkeel._key_holder as (id bigint, state text, queue text, kind text);

drop function if exists evenkeel._take_key, evenkeel._debounce, evenkeel._with_deadline_of;


-- The version =========================================================================================================

insert into evenkeel._migration (version, compatible_from) values (2, 2);
