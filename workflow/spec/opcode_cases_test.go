package spec_test

func list(items ...string) []string { return items }

const order = `"order": {"id": "o1", "product": "bolt", "quantity": 2, "price": 9.5}`

var opcodeCases = []opcodeCase{
	{file: "alert-pipeline", inputs: `"severity": "critical"`, nested: "critical-notify slack-dm send-email emit-critical", requests: list(
		`POST /email_api {"subject":"[CRITICAL] title","body":"message","priority":"high"}`,
		`POST /slack_dm {"text":"[CRITICAL] title: message"}`)},
	{file: "alert-pipeline", inputs: `"severity": "warning"`, nested: "slack-channel", requests: list(`POST /slack_channel {"text":"[WARNING] title: message"}`)},
	{file: "alert-pipeline", inputs: `"severity": "info"`, nested: "log-info"},
	{file: "approval-chain", answers: list("approve", "reject")},
	{file: "auto-responder", inputs: `"faq_keywords": ["ssa"]`, nested: "send-template", requests: list(
		`POST /respond_api {"sender_id":"sender_id","response":"","tracking_hash":"#(message)","type":"faq"}`)},
	{file: "auto-responder", inputs: `"faq_keywords": ["price"]`, answers: list("any text at all"), nested: "draft-response"},
	{file: "content-pipeline", answers: list("publish")},
	{file: "content-summarizer", inputs: `"url": "@/page"`, answers: list("approve"), requests: list("GET /page"), wrote: "Summary approved for URL"},
	{file: "data-anonymizer", inputs: `"pii_fields": ["name", "email"]`, nested: "hash-field hash-field", wrote: "original"},
	{file: "digest-builder", inputs: `"sources": ["@/a?x=1&y=2", "@/broken", "not a URL"]`, nested: "fetch-url fetch-url", skipped: "fetch-url", requests: list(
		"GET /a?x=1&y=2", "GET /broken",
		`POST /send_api {"to":"recipient","subject":"Daily Digest","message":"Digest compiled from configured sources"}`)},
	{file: "error-aggregator", answers: list("investigate"), nested: "triage-decision create-ticket", requests: list(
		"GET /error_logs", `POST /ticket_api {"title":"Error investigation required","source":"@/error_logs"}`)},
	{file: "error-aggregator", answers: list("defer"), nested: "triage-decision", skipped: "create-ticket", requests: list("GET /error_logs")},
	{file: "error-aggregator", inputs: `"error_logs_url": "@/broken"`, nested: "log-no-errors", requests: list("GET /broken")},
	{file: "etl-with-validation", nested: "log-valid load", requests: list("GET /source", `POST /destination {"source":"@/source","status":"extracted"}`)},
	{file: "etl-with-validation", inputs: `"source_url": "@/broken"`, nested: "log-failure", requests: list("GET /broken")},
	{file: "form-processor", inputs: `"form_data": {"name":"n","email":"e","type":"support","message":"m"}`, nested: "create-ticket", requests: list(
		`POST /ticket_api {"name":"n","email":"e","type":"support","message":"m","message_hash":"#(m)"}`)},
	{file: "form-processor", inputs: `"form_data": {"name":"n","email":"e","type":"sales","message":"m"}`, nested: "send-inbox", requests: list(
		`POST /inbox_api {"name":"n","email":"e","type":"sales","message":"m","message_hash":"#(m)"}`)},
	{file: "free-form-decision", answers: list("nothing critical"), requests: list("GET /data")},
	{file: "health-check-sweep", inputs: `"endpoint_a": "@/a", "endpoint_b": "@/broken", "endpoint_c": "@/c"`,
		nested: "hash-check hash-check hash-check", requests: list("GET /a", "GET /broken", "GET /c")},
	{file: "image-processing", wrote: "original", requests: list(
		`POST /cdn_upload {"file_path":"output.txt","original_size":8,"source_hash":"#(source.txt)","source_path":"source.txt"}`)},
	{file: "invoice-generator", wrote: "200 OK", requests: list("GET /order_api order_id",
		`POST /email_api {"to":"recipient_email","subject":"Invoice UUID","order_id":"order_id","invoice_id":"UUID","status_code":200}`)},
	{file: "lead-enrichment", requests: list("GET /company_lookup?email=lead_email", "GET /social_lookup?email=lead_email",
		`POST /crm {"email":"lead_email","company_status":200,"social_status":200}`)},
	{file: "meeting-prep-brief", wrote: "Meeting prep briefing compiled successfully", requests: list("GET /calendar", "GET /documents", "GET /notes")},
	// Approving would post to an address outside this machine.
	{file: "multi-agent-review", inputs: `"threshold": 0.8`, answers: list("reject"), skipped: "publish", requests: list("GET /data")},
	{file: "notification-router", inputs: `"severity": "critical"`, answers: list("acknowledged"),
		nested: "critical-alerts slack-critical email-critical acknowledge emit-critical-sent", requests: list(
			`POST /email_api {"subject":"[CRITICAL] title","body":"message","priority":"high"}`,
			`POST /slack_webhook {"text":"[CRITICAL] title: message"}`)},
	{file: "notification-router", inputs: `"severity": "info"`, nested: "log-info emit-info-logged"},
	{file: "order-processing", inputs: order + `, "stock_api_url": "@/in-stock"`, nested: "process-payment notify-fulfillment send-confirmation", requests: list(
		"GET /in-stock bolt 2",
		`POST /fulfillment_api {"order_id":"o1","product":"bolt","quantity":2}`,
		`POST /notification_api {"order_id":"o1","subject":"Order Confirmed","message":"Your order has been confirmed and sent to fulfillment."}`,
		`POST /payment_api {"order_id":"o1","product":"bolt","quantity":2,"price":9.5}`)},
	{file: "order-processing", inputs: order, nested: "notify-out-of-stock", requests: list("GET /stock_api bolt 2",
		`POST /notification_api {"order_id":"o1","subject":"Out of Stock","message":"Product is currently out of stock. We will notify you when it becomes available."}`)},
	{file: "price-monitor", inputs: `"products": [{"name": "a", "url": "@/a", "threshold": 1.5}, {"name": "b", "url": "@/b", "threshold": 2}]`,
		nested: "fetch-price notify fetch-price notify", requests: list("GET /a", "GET /b",
			`POST /notification_api {"product":"a","threshold":1.5,"message":"Price check complete"}`,
			`POST /notification_api {"product":"b","threshold":2,"message":"Price check complete"}`)},
	{file: "report-generator", wrote: "Report generated successfully", requests: list("GET /metrics_api", "GET /sales_api", "GET /users_api",
		`POST /email_api {"subject":"Generated Report","report_path":"report.txt"}`)},
	{file: "secret-rotation", nested: "audit-success", requests: list(`POST /service {"action":"rotate_secret","service":"service_name","new_secret":"UUID"}`)},
	{file: "standup-report", wrote: "Standup report generated successfully", requests: list("GET /logs", "GET /prs", "GET /tickets")},
	{file: "sync-drift-detection", nested: "log-no-drift", requests: list("GET /source_a", "GET /source_b")},
	{file: "sync-drift-detection", inputs: `"source_b_url": "@/broken"`, answers: list("sync"), nested: "triage-drift sync-data", requests: list(
		"GET /broken", "GET /source_a",
		`POST /sync {"action":"sync","source":"@/source_a","hash_a":"#(application/json)","hash_b":"#(text/plain)"}`)},
	{file: "task-triage", answers: list("p0-critical", "p3-low"), nested: "prioritize prioritize", requests: list("GET /tickets")},
	{file: "two-way-sync", requests: list("GET /system_a", "GET /system_b")},
	{file: "two-way-sync", inputs: `"system_b_url": "@/broken"`, nested: "sync-to-target", requests: list(
		"GET /broken", "GET /system_a", `POST /upsert {"action":"sync","source":"a","status_a":200,"status_b":500}`)},
	{file: "webhook-handler", inputs: `"payload": {"event": "push"}`, requests: list(`POST /destination {"event":"push","payload_hash":"#(push)"}`)},
}
