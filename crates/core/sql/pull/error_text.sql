-- An error's message, cut to 16 KiB between two characters, as validate.rs cuts it.
create or replace function evenkeel._error_text(error text) returns text
language plpgsql stable strict as $$
declare
    bytes bytea := convert_to(error, 'UTF8');
    kept int := 16384;
begin
    if length(bytes) <= kept then
        return error;
    end if;
    while get_byte(bytes, kept) between 128 and 191 loop
        kept := kept - 1;
    end loop;
    return format('%s… (cut from %s bytes)', convert_from(substr(bytes, 1, kept), 'UTF8'), length(bytes));
end $$;
