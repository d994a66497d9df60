-- A cases query for Siebel. Owners are logins, so put those in the people file's `name`, and the
-- readable names in `display_name`. It expects one audit row for each changed field: where Siebel
-- packs the changes into AUDIT_LOG, the warehouse must unpack them. With no audit trail, drop the
-- second half and the column previous_owner, and Duebell notices handovers itself.

-- Emails on a service request, with the request's current status and owner.
SELECT act.row_id AS activity_id,
       req.sr_num AS case_number,
       act.todo_cd AS activity_type,
       act.created AS created_at,
       req.sr_stat_id AS case_status,
       usr.login AS owner,
       CAST(NULL AS varchar) AS previous_owner,
       act.name AS description
FROM s_evt_act act
JOIN s_srv_req req ON req.row_id = act.sra_sr_id
LEFT JOIN s_user usr ON usr.row_id = req.owner_emp_id
WHERE act.created >= :since
  AND act.todo_cd IN ('Email - Inbound', 'Email - Outbound')

UNION ALL

-- Handovers, from the audit trail. The prefix keeps their ids apart from the emails'.
SELECT 'handover-' || aud.row_id,
       req.sr_num,
       'Handover',
       aud.operation_dt,
       req.sr_stat_id,
       aud.new_val,
       aud.old_val,
       req.sr_title
FROM s_audit_item aud
JOIN s_srv_req req ON req.row_id = aud.record_id
WHERE aud.operation_dt >= :since
  AND aud.buscomp_name = 'Service Request'
  AND aud.field_name = 'Owner'
