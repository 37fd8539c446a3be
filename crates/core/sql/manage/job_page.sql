-- Adds these jobs, in their order, to a page that has so many bytes. `last_id` is set if the page is then full.
create or replace function evenkeel._job_page(job_ids bigint[], inout bytes bigint, out jobs json, out last_id bigint)
language plpgsql stable as $$
declare
    job_id bigint;
    info text;
    infos text[] := '{}';
begin
    foreach job_id in array job_ids loop
        info := evenkeel._job_infos(array[job_id]) -> 0;
        infos := infos || info;
        bytes := bytes + octet_length(info);
        if bytes >= evenkeel._batch_bytes() then
            last_id := job_id;
            exit;
        end if;
    end loop;
    jobs := '[' || array_to_string(infos, ',') || ']';
end $$;
