-- Whether a running job may never start again. The worker that claimed it decides, and for a fetched job the
-- latest declaration. A worker's row outlives its jobs.
create or replace function evenkeel._runs_at_most_once(worker_id bigint, queue text, kind text) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    if worker_id is null then
        return exists (select from evenkeel._kind k where k.queue = queue and k.kind = kind and k.at_most_once);
    end if;
    return exists (select from evenkeel._worker w where w.id = worker_id and kind = any(w.at_most_once_kinds));
end $$;
