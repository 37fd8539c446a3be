-- Adds a job's children, and has the job wait for them.
--
-- A handler's children are added by one transaction: _begin_children, then an enqueue like any other, then _link_children.

-- Returns false if the step is stored already, and with it its children. Until the commit, the parent can be neither rescued nor ended,
-- so whoever cancels it finds every child.
create or replace function evenkeel._begin_children(job_id bigint, claim bigint, name text, children int, longest_idle interval)
returns boolean
language plpgsql as $$
#variable_conflict use_variable
begin
    perform evenkeel._lock_claim(job_id, claim, longest_idle);
    insert into evenkeel._step (job_id, name, kind, claim, began_at, edges)
    values (job_id, name, 'children', claim, clock_timestamp(), children) on conflict do nothing;
    return found;
end $$;

-- Gives the step an edge to each of these jobs. A duplicate is the job that holds its unique key, which may be nobody's child.
create or replace function evenkeel._link_children(job_id bigint, name text, ids bigint[], are_duplicates boolean[], may_wait_for_others boolean)
returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    strangers bigint[];
begin
    if true = any(are_duplicates) then
        strangers := array(select j.id from unnest(ids, are_duplicates) j(id, is_duplicate) group by j.id having bool_and(j.is_duplicate));
        perform evenkeel._hold_off_purge(strangers), evenkeel._add_errands('watch', strangers);
    end if;
    insert into evenkeel._edge (job_id, step, state, place, target_id, is_child, is_required)
    select job_id, name, 'open', j.place, j.id, j.id not in (select unnest(strangers)), false from unnest(ids) with ordinality j(id, place);
    if may_wait_for_others then
        perform evenkeel._raise_fault('start children', evenkeel._circle_fault(job_id, ids));
    end if;
end $$;

-- Says so if one of a job's children would wait for that job or one of its ancestors, which in turn waits for it.
create or replace function evenkeel._circle_fault(job_id bigint, children bigint[]) returns text
language plpgsql stable as $$
#variable_conflict use_variable
declare
    ancestor bigint := job_id;
    job record;
begin
    loop
        select * into job from evenkeel._job_row(ancestor);
        if not found then
            return null;
        elsif ancestor = any(children) then
            return format('job %s holds the unique key of a child, and would wait for itself: give the child another key', ancestor);
        elsif job.options ? 'sequence_key' and exists (
            select from evenkeel._sequence_of(job.queue, job.group_key, job.options) s(sequence), unnest(children) c(id),
                evenkeel._sequence_member(s.sequence, c.id)
        ) then
            return format('a child is in the sequence %s, behind job %s, which waits for it: give the child another sequence or none',
                job.options -> 'sequence_key', ancestor);
        elsif exists (select from evenkeel._edge e where e.target_id = ancestor and not e.is_child and e.job_id + 0 = any(children)) then
            return format('a child is to run after job %s, which waits for it', ancestor);
        end if;
        ancestor := job.options -> 'parent';
    end loop;
end $$;
