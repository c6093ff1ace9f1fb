"""A fake Compute Engine. Its behaviour follows Google's documents, not what our client needs."""
import base64
import hashlib
import re
import secrets
import ssl
import uuid
from functools import partial
from typing import Any, Callable, Dict, Iterable, List, Optional, Set, Tuple

from lab.cluster import Lab, merged

from .cloud import FakeCloud, Machine
from .gce_catalogue import (FAMILIES, MACHINE_TYPES, Resource, check_instance, is_spot,
                            rights_to_create, usage_of)
from .gce_queue import Queue
from .gce_reservations import Reservations
from .gce_schema import discovery
from .gce_wire import LINK, NAME, PROJECT, error, invalid, masked, matches, not_found, timestamp
from .google_auth import GoogleAuth
from .server import Refusal, Reply, Request
from .stock import BUILDS, StockImage

IMAGE = f"projects/{PROJECT}/global/images/family/hpc"
# A stopped machine is TERMINATED, and one that is being deleted is STOPPING.
STATUS = {"starting": "PROVISIONING", "running": "RUNNING", "stopped": "TERMINATED",
          "deleting": "STOPPING", "pending": "PENDING"}
MAX_BULK_INSERTS = 10  # that may be running at once
OF_ANY_PROJECT = ("image", "reservation", "future-reservations")
TO_CREATE = ("instances.create instances.setLabels instances.setMetadata disks.create "
             "images.useReadOnly subnetworks.use")
RIGHTS = {
    "mark": "instances.setLabels", "create": TO_CREATE, "insert": TO_CREATE,
    "make-template": "instanceTemplates.create", "templates": "instanceTemplates.list",
    "delete-template": "instanceTemplates.delete",
    "make-manager": "instanceGroupManagers.create instanceGroups.create "
                    f"instanceTemplates.useReadOnly {TO_CREATE}",
    "manager": "instanceGroupManagers.get", "managers": "instanceGroupManagers.list",
    "delete-manager": "instanceGroupManagers.delete instanceGroups.delete",
    "resize": "instanceGroupManagers.update", "resize-request": "instanceGroupManagers.get",
    "create-members": "instanceGroupManagers.update",
    "delete-members": "instanceGroupManagers.update", "zone-wait": "zoneOperations.get",
    "reservation": "reservations.get", "future-reservations": "futureReservations.list",
    "list": "instances.list", "get": "instances.get", "console": "instances.getSerialPortOutput",
    "delete": "instances.delete", "stop": "instances.stop", "start": "instances.start",
    "group": "resourcePolicies.create", "groups": "resourcePolicies.list",
    "sweep": "resourcePolicies.delete", "wait": "regionOperations.get",
    "poll": "zoneOperations.get", "operations": "zoneOperations.list", "shape": "machineTypes.get",
    "types": "machineTypes.list", "image": "images.get", "subnet": "subnetworks.get",
    "quota": "regions.get", "project": "projects.get", "template": "instanceTemplates.get",
    "network": "networks.get"}


def new_id() -> str:
    return str(2 ** 63 + secrets.randbits(62))  # too large for a signed 64-bit number


def fingerprint(labels: Dict[str, str]) -> str:
    return base64.b64encode(hashlib.sha256(repr(labels).encode()).digest()[:8]).decode()


def describe_quotas(limits: Dict[str, int]) -> List[Resource]:
    return [{"metric": metric, "limit": float(limit), "usage": 0.0}
            for metric, limit in limits.items()]


class Gce(FakeCloud):
    PLACES = ("europe-west4-a", "europe-west4-b")
    BATCH_LIMIT = 5000
    X86, ARM = "g1-small", "t2a-standard-1"

    def __init__(self, lab: Lab, tls: Optional[ssl.SSLContext] = None) -> None:
        self.auth: GoogleAuth = GoogleAuth(lab)
        self.discovery = discovery()
        # A global template is known by its name, and a regional one as REGION/NAME.
        self.templates: Dict[str, Resource] = {}
        self.networks = {"default": True, "own": True}  # whether each is in auto mode
        self.own_image: Resource = {}  # members that the project's own images have in addition
        self.quotas: Dict[str, int] = {}  # a region's, by metric, which a bulk insert is held to
        self.global_quotas: Dict[str, int] = {}  # the project's, which are only reported
        self.role: Optional[Set[str]] = None  # if set, the only rights that the account has
        self.has_scope = True  # whether the token's access scopes take in Compute Engine
        self.checks_capacity_first = False  # a stock-out is then a refusal, and not an operation
        self.project_metadata: Dict[str, str] = {}
        self.stale_hostname = ""  # the image's, which machines have if Google's hook is late
        self.operations: Dict[str, Resource] = {}
        self.create_errors: List[Resource] = []  # each fails one whole operation, in turn
        # The path of each image, and of each family, gives the path of the image that it means.
        self.images = {IMAGE: f"projects/{PROJECT}/global/images/hpc-1"}
        self.stock: Dict[str, StockImage] = {}
        self.queue = Queue(self)
        self.reservations = Reservations(self)
        for build in BUILDS:
            self.publish(build)
        super().__init__(lab, tls)
        self.auth.url = self.url

    def account(self) -> Dict[str, Any]:
        return {"type": "gce", "project": PROJECT, "endpoint": self.url,
                "credentials": self.auth.credentials("service-account")}

    def offer(self, place: int = 0) -> Dict[str, Any]:
        return {"machine": "g1-small", "zone": self.PLACES[place], "image": IMAGE}

    def offer_for_groups(self) -> Dict[str, Any]:
        return {**self.offer(), "machine": "h3-standard-88"}

    def flex_offer(self, place: int = 0) -> Dict[str, Any]:
        return {**self.offer(place), "machine": "a2-highgpu-2g", "market": "flex-start"}

    def slice_offer(self, place: int = 0, topology: str = "4x4") -> Dict[str, Any]:
        return {**self.offer(place), "machine": "ct6e-standard-4t", "topology": topology}

    def size(self) -> Tuple[int, int]:
        return 1, 1740

    def publish(self, build: int) -> None:
        for name, (project, *families) in FAMILIES.items():
            for is_arm, family in zip((False, True), families):
                path = f"projects/{project}/global/images/{family}-v{build}"
                self.images[path] = path
                self.images[f"projects/{project}/global/images/family/{family}"] = path
                self.stock[path] = StockImage(name, is_arm, build)

    def withdraw(self, image: str) -> None:
        del self.images[image]

    def image_of(self, machine: Machine) -> StockImage:
        return self.stock[machine.spec["disks"][0]["initializeParams"]["sourceImage"]]

    def is_later_page(self, request: Request) -> bool:
        return "pageToken" in request.query

    def refusal(self, kind: str) -> Reply:
        return {
            "quota": error(403, "quotaExceeded", "Quota 'CPUS' exceeded.  Limit: 24.0."),
            "denied": error(403, "forbidden", "Required 'compute.instances.create' permission"),
            "throttled": error(403, "rateLimitExceeded", "Quota exceeded for quota metric"),
            "unavailable": error(503, "backendError", "Internal error. Please try again."),
        }[kind]

    def metadata_env(self, url: str) -> Dict[str, str]:
        return {"GCE_METADATA_HOST": url.removeprefix("http://")}

    def answer_metadata(self, machine: Machine, request: Request) -> Reply:
        if request.headers.get("metadata-flavor") != "Google":
            return Reply(403)
        value = {"name": machine.ref, "preempted": "TRUE" if machine.doomed else "FALSE",
                 "maintenance-event": machine.maintenance_event}.get(
            request.path.removeprefix("/computeMetadata/v1/instance/"))
        return Reply(200, value) if value else Reply(404)

    def rights_for(self, request: Request) -> List[str]:
        rights = RIGHTS.get(request.call, "").split()
        if request.call == "image" and "/family/" in request.path:
            rights = ["images.getFromFamily"]
        if request.call == "create":
            rights += ["instanceTemplates.useReadOnly"] * ("sourceInstanceTemplate" in request.json)
        if request.call == "make-manager":
            rights += ["resourcePolicies.use"] * ("resourcePolicies" in request.json)
        return [f"compute.{right}" for right in rights] + rights_to_create(self.to_create(request))

    def to_create(self, request: Request) -> Resource:
        """The properties of the instances that a call asks for, if any."""
        if request.call == "create":
            return self.merge_template(request)
        if request.call == "make-manager":
            return self.templates.get(self.template_key(request.json["instanceTemplate"]), {})
        return dict(request.json) if request.call == "insert" else {}

    def has_right(self, right: str) -> bool:
        return right not in self.withheld and (self.role is None or right in self.role)

    def grant(self, policy: Resource) -> None:
        """Leaves the account only the role that `slurmburst policy` has printed."""
        self.role = set(policy["includedPermissions"])

    def _boot(self, machine: Machine) -> None:
        """The controller is in the first zone, and a zonal name resolves only in its own."""
        items = machine.spec.get("metadata", {}).get("items", [])
        setting = {item["key"].lower(): item["value"] for item in items}.get("vmdnssetting")
        dns = self.lab.machines.dns
        if machine.place != self.PLACES[0] and setting != "GlobalDefault":
            self.lab.machines.dns = None
        super()._boot(machine)
        self.lab.machines.dns = dns

    def node_of(self, machine: Machine) -> str:
        return machine.ref.removesuffix("-" + machine.tags.get("slurmburst-batch", "planted"))

    def plant(self, node: str, tags: Dict[str, str]) -> Machine:
        with self.lock:
            return self.add(Machine(f"{node}-{tags.get('slurmburst-batch', 'planted')}",
                                    self.PLACES[0], tags, {"id": new_id()}, state="running",
                                    address=self.lab.machines.new_address()))

    def preempt(self, ref: str, stops: bool = False) -> None:
        with self.lock:
            zone = self.machines[ref].place
            self.finish(self.new_operation(zone, "compute.instances.preempted",
                                           targetLink=f"{LINK}/zones/{zone}/instances/{ref}"))
            super().preempt(ref, stops)

    def take_away(self, ref: str) -> None:
        """GCE's own delete, which does not fail."""
        with self.lock:
            machine = self.machines[ref]
            if machine.state == "deleting":
                return
            machine.state = "deleting"
            self.lab.machines.halt(ref)

            def finish() -> None:
                if self.machines.get(ref) is machine:
                    self.vanish(ref)

            self.later(self.delete_seconds, finish)

    def terminate(self, ref: str) -> None:
        """Takes an instance's termination action."""
        action = self.machines[ref].spec["scheduling"]["instanceTerminationAction"]
        (self.stop if action == "STOP" else self.take_away)(ref)

    def is_group_used(self, name: str) -> bool:
        return super().is_group_used(name) or any(
            group.policy == name for group in self.queue.groups.values())

    def route(self, request: Request) -> Tuple[str, Callable[[], Reply]]:
        signing_in = self.auth.route(request)
        if signing_in:
            return signing_in
        if request.path == f"/v1/projects/{PROJECT}:testIamPermissions":
            return "rights", lambda: Reply(200, {"permissions": [
                right for right in request.json["permissions"] if self.has_right(right)]})
        zone, region = r"zones/([^/]+)", r"regions/([^/]+)"
        managers, queue = zone + "/instanceGroupManagers", self.queue
        manager = managers + "/([^/]+)"
        routes: List[Tuple[str, str, str, Callable[..., Resource]]] = [
            ("create", "POST", zone + "/instances/bulkInsert", self.bulk_insert),
            ("insert", "POST", zone + "/instances", queue.insert_instance),
            ("make-template", "POST", region + "/instanceTemplates", queue.insert_template),
            ("templates", "GET", region + "/instanceTemplates", queue.list_templates),
            ("delete-template", "DELETE", region + "/instanceTemplates/([^/]+)",
             queue.delete_template),
            ("make-manager", "POST", managers, queue.insert_group),
            ("managers", "GET", managers, queue.list_groups),
            ("manager", "GET", manager, queue.get_group),
            ("delete-manager", "DELETE", manager, queue.delete_group),
            ("resize", "POST", manager + "/resizeRequests", queue.insert_resize_request),
            ("resize-request", "GET", manager + "/resizeRequests/([^/]+)",
             queue.get_resize_request),
            ("create-members", "POST", manager + "/createInstances", queue.create_instances),
            ("delete-members", "POST", manager + "/deleteInstances", queue.delete_instances),
            ("zone-wait", "POST", zone + "/operations/([^/]+)/wait", self.wait_operation),
            ("reservation", "GET", zone + "/reservations/([^/]+)", self.reservations.get),
            ("future-reservations", "GET", zone + "/futureReservations",
             self.reservations.list_future),
            ("list", "GET", zone + "/instances", self.list_instances),
            ("get", "GET", zone + "/instances/([^/]+)", self.get_instance),
            ("console", "GET", zone + "/instances/([^/]+)/serialPort", self.get_console),
            ("delete", "DELETE", zone + "/instances/([^/]+)", self.delete_instance),
            ("mark", "POST", zone + "/instances/([^/]+)/setLabels", self.set_labels),
            ("stop", "POST", zone + "/instances/([^/]+)/stop", self.stop_instance),
            ("start", "POST", zone + "/instances/([^/]+)/start", self.start_instance),
            ("group", "POST", region + "/resourcePolicies", self.insert_policy),
            ("groups", "GET", region + "/resourcePolicies", self.list_policies),
            ("sweep", "DELETE", region + "/resourcePolicies/([^/]+)", self.delete_policy),
            ("wait", "POST", region + "/operations/([^/]+)/wait", self.wait_operation),
            ("poll", "GET", zone + "/operations/([^/]+)", self.get_operation),
            ("operations", "GET", zone + "/operations", self.list_operations),
            ("shape", "GET", zone + "/machineTypes/([^/]+)", self.get_machine_type),
            ("types", "GET", "aggregated/machineTypes", self.list_machine_types),
            ("image", "GET", "global/images/(.+)", self.get_image),
            ("subnet", "GET", region + "/subnetworks/([^/]+)", self.get_subnet),
            ("quota", "GET", region, self.get_region),
            ("project", "GET", "", self.get_project),
            ("network", "GET", "global/networks/([^/]+)", self.get_network),
            ("template", "GET", "global/instanceTemplates/([^/]+)", self.get_template),
            ("template", "GET", region + "/instanceTemplates/([^/]+)", self.get_template)]
        for call, method, pattern, handler in routes:
            found = re.fullmatch(f"/compute/v1/projects/([^/]+){pattern and '/'}{pattern}",
                                 request.path)
            if found and method == request.method:
                return call, partial(self.serve_api, request, handler, *found.groups())
        self.violations.append(f"no such call: {request.method} {request.path}")
        return "unknown", lambda: Reply(404, "<html>Not Found</html>")

    def serve_api(self, request: Request, handler: Callable[..., Resource], project: str,
                  *names: str) -> Reply:
        if not self.auth.allows(request):
            return error(401, "authError", "Request had invalid authentication credentials.")
        if not self.has_scope:
            return error(403, "insufficientPermissions", "Request had insufficient authentication "
                         "scopes.", detail="ACCESS_TOKEN_SCOPE_INSUFFICIENT")
        for right in self.rights_for(request) if self.role is not None else []:
            if not self.has_right(right):
                return error(403, "forbidden", f"Required '{right}' permission")
        faults = self.discovery.request_faults(request) if self.discovery else []
        self.violations += faults
        if faults:
            return error(400, "invalid", faults[0])
        if project != PROJECT and request.call not in OF_ANY_PROJECT:
            raise not_found(f"projects/{project}")
        body = masked(self.serve_once(request, partial(handler, request, *names)),
                      request.query.get("fields", ""))
        self.violations += self.discovery.reply_faults(request, body) if self.discovery else []
        return Reply(200, body)

    def serve_once(self, request: Request, handler: Callable[[], Resource]) -> Resource:
        """A call that repeats a requestId gets the operation of the first."""
        token = request.query.get("requestId")
        if not token:
            return handler()
        if not uuid.UUID(token).int:
            raise invalid("requestId", token)
        for operation in self.operations.values():
            if operation.get("clientOperationId") == token:
                return operation
        operation = handler()
        operation["clientOperationId"] = token
        return operation

    def new_operation(self, zone: str, kind: str, **members: Any) -> Resource:
        name = f"operation-{secrets.token_hex(12)}"
        self.operations[name] = {
            "kind": "compute#operation", "id": new_id(), "name": name, "operationType": kind,
            "zone": f"{LINK}/zones/{zone}", "status": "RUNNING", "progress": 0,
            "selfLink": f"{LINK}/zones/{zone}/operations/{name}", **members}
        return self.operations[name]

    @staticmethod
    def finish(operation: Resource, *errors: Resource, **members: Any) -> None:
        operation.update(members, status="DONE", progress=100)
        if errors:
            operation.update(error={"errors": list(errors)}, httpErrorStatusCode=503)

    @staticmethod
    def template_key(path: str) -> str:
        return re.sub(r"^.*?(global/|regions/)|instanceTemplates/", "", path)

    def merge_template(self, request: Request) -> Resource:
        key = self.template_key(request.json.get("sourceInstanceTemplate", ""))
        return merged(self.templates.get(key, {}), request.json.get("instanceProperties", {}))

    def properties_of(self, request: Request) -> Resource:
        path = request.json.get("sourceInstanceTemplate")
        if path and self.template_key(path) not in self.templates:
            raise not_found(path)
        properties = self.merge_template(request)
        self.check_properties(properties)
        return properties

    def check_properties(self, properties: Resource) -> None:
        for name, value in properties.get("labels", {}).items():
            if not re.fullmatch(r"[a-z][-\w]{0,62}=[-a-z0-9_]{0,63}", f"{name}={value}"):
                raise invalid("resource.labels", name)
        for member in ("disks", "networkInterfaces", "machineType"):
            if not properties.get(member):
                raise invalid(f"resource.instanceProperties.{member}", "")
        for policy in properties.get("resourcePolicies", []):
            if policy not in self.groups:
                raise not_found(policy)
        boot = [disk for disk in properties["disks"] if disk.get("boot")]
        if len(boot) != 1:
            raise invalid("resource.instanceProperties.disks", "one must be the boot disk")
        image = self.describe_image(boot[0]["initializeParams"].get("sourceImage", ""))
        if properties["machineType"] in MACHINE_TYPES:
            check_instance(properties, boot[0]["initializeParams"], image)

    def check_up_front(self, zone: str, properties: Resource, count: int, least: int) -> None:
        """Google does not say whether quota is tested for `count` or `minCount`. This takes the
        worse of the two."""
        running = [each for each in self.operations.values()
                   if each["operationType"] == "bulkInsert" and each["status"] != "DONE"]
        if len(running) >= MAX_BULK_INSERTS:
            raise Refusal(error(403, "rateLimitExceeded", "Rate Limit Exceeded"))
        for metric, limit in self.quotas.items():
            used = sum(usage_of(machine.spec)[metric] for machine in self.machines.values())
            if used + count * usage_of(properties)[metric] > limit:
                raise Refusal(error(403, "quotaExceeded",
                                    f"Quota '{metric}' exceeded.  Limit: {limit}.0."))
        if self.checks_capacity_first and self.room(zone, is_spot(properties)) < least:
            raise Refusal(error(503, "insufficientCapacity",
                                f"The zone '{zone}' does not have enough resources available."))

    def bulk_insert(self, request: Request, zone: str) -> Resource:
        properties, instances = self.properties_of(request), request.json["perInstanceProperties"]
        names = list(instances)
        if not int(request.json["count"]) == len(names) <= 5000:
            raise invalid("resource.count", request.json["count"])
        for name in names:
            if not re.fullmatch(NAME, name):
                raise invalid("resource.name", name)
            hostname = instances[name].get("hostname")
            if hostname is not None and not re.fullmatch(rf"{NAME}(\.{NAME})+", hostname):
                raise invalid("resource.hostname", hostname)
            if name in self.machines:
                raise Refusal(error(409, "alreadyExists", f"The resource '{name}' already exists"))
        least = int(request.json.get("minCount", len(names)))
        self.check_up_front(zone, properties, len(names), least)
        most = min(len(names), self.reservations.admit(zone, properties, least))
        operation = self.new_operation(zone, "bulkInsert", operationGroupId=str(uuid.uuid4()))
        self.make_machines(operation, zone, instances, least, most, properties)
        return operation

    def new_machine(self, name: str, zone: str, properties: Resource,
                    hostname: Optional[str]) -> Machine:
        hostname = hostname or f"{name}.{zone}.internal"
        metadata = {item["key"]: item["value"]
                    for item in properties.get("metadata", {}).get("items", [])}
        return Machine(name, zone, properties.get("labels", {}),
                       {**properties, "id": new_id(), "hostname": hostname},
                       self.stale_hostname or hostname[:63], metadata.get("startup-script", ""),
                       group="".join(properties.get("resourcePolicies", [])))

    def make_machines(self, operation: Resource, zone: str, instances: Dict[str, Resource],
                      least: int, most: int, properties: Resource) -> None:
        names = list(instances)
        cause = {"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message":
                 f"The zone '{zone}' does not have enough resources available."}
        if self.create_errors:
            made, cause = 0, self.create_errors.pop(0)
        elif properties["machineType"] not in MACHINE_TYPES:
            made, cause = 0, {"code": "INTERNAL_ERROR", "message": "Internal error."}
        else:
            made = self.take_capacity(zone, most, least, is_spot(properties))
        # Nothing promises that the first names are the ones made.
        for name in names[len(names) - made:]:
            self.add(self.new_machine(name, zone, properties, instances[name].get("hostname")))
        for name in names[:len(names) - made]:
            self.finish(self.new_operation(zone, "insert", targetLink=f"{LINK}/{name}",
                                           operationGroupId=operation["operationGroupId"]), cause)
        counts = {"targetVmCount": len(names), "createdVmCount": made,
                  "failedToCreateVmCount": len(names) - made}
        status: Resource = {"status": "DONE"}
        status.update({name: count for name, count in counts.items() if count})
        errors = [] if made else [{"code": "VM_MIN_COUNT_NOT_REACHED", "message":
                                   f"Requested minimum count of {least} VMs was not made."}, cause]
        self.later(self.create_seconds, lambda: self.finish(
            operation, *errors,
            instancesBulkInsertOperationMetadata={"perLocationStatus": {f"zones/{zone}": status}}))

    def describe(self, machine: Machine) -> Resource:
        known = machine.address and not self.addressless
        address = {"networkIP": machine.address} if known else {}
        status = {"upcomingMaintenance": {"type": "SCHEDULED", "maintenanceStatus": "PENDING",
                                          "windowStartTime": machine.maintenance}}
        return {"kind": "compute#instance", "id": machine.spec["id"], "name": machine.ref,
                "creationTimestamp": timestamp(machine.created), "status": STATUS[machine.state],
                "zone": f"{LINK}/zones/{machine.place}", "labels": machine.tags,
                "labelFingerprint": fingerprint(machine.tags),
                "scheduling": {"onHostMaintenance": machine.spec.get("scheduling", {}).get(
                    "onHostMaintenance", "MIGRATE")},
                "resourceStatus": status if machine.maintenance else {},
                "networkInterfaces": [{"name": "nic1", "networkIP": "192.0.2.9"},
                                      {"name": "nic0", **address}]}

    def page(self, request: Request, kind: str, names: Iterable[str],
             describe: Callable[[str], Resource]) -> Resource:
        """Filters within the page, so a page can be empty and yet not the last."""
        size = min(int(request.query.get("maxResults", 500)), self.page_size)
        after = request.query.get("pageToken", "").removeprefix("a+b/c=")
        rest = sorted(name for name in names if name > after)
        chosen = [item for item in map(describe, rest[:size])
                  if matches(item, request.query.get("filter", ""))]
        more = {"nextPageToken": "a+b/c=" + rest[size - 1]} if len(rest) > size else {}
        return {"kind": kind, **({"items": chosen} if chosen else {}), **more}

    def list_instances(self, request: Request, zone: str) -> Resource:
        return self.page(request, "compute#instanceList",
                         [m.ref for m in self.listed() if m.place == zone],
                         lambda name: self.describe(self.machines[name]))

    def list_operations(self, request: Request, zone: str) -> Resource:
        wanted = request.query.get("filter", "")
        return self.page(request, "compute#operationList",
                         [name for name, each in self.operations.items() if matches(each, wanted)],
                         self.operations.__getitem__)

    def find(self, zone: str, name: str) -> Machine:
        if name not in self.machines or self.machines[name].place != zone:
            raise not_found(f"projects/{PROJECT}/zones/{zone}/instances/{name}")
        return self.machines[name]

    def get_instance(self, request: Request, zone: str, name: str) -> Resource:
        return self.describe(self.find(zone, name))

    def get_console(self, request: Request, zone: str, name: str) -> Resource:
        text = self.lab.machines.console(self.find(zone, name).ref).replace("\n", "\r\n")
        contents = text[int(request.query.get("start", 0)):]
        return {"kind": "compute#serialPortOutput", "contents": contents,
                "start": str(len(text) - len(contents)), "next": str(len(text))}

    def delete_instance(self, request: Request, zone: str, name: str) -> Resource:
        machine, errors = self.find(zone, name), []
        if machine.state == "starting":
            raise Refusal(error(400, "resourceNotReady", f"The resource '{name}' is not ready"))
        self.leaked += [f"a disk of {name}" for disk in machine.spec.get("disks", [])
                        if "initializeParams" in disk and not disk.get("autoDelete")]
        self.queue.note_delete(name)
        if not self.delete(name):
            errors = [{"code": "INTERNAL_ERROR", "message": "Internal error."}]
        operation = self.new_operation(zone, "delete", targetId=machine.spec["id"])
        self.later(self.delete_seconds, lambda: self.finish(operation, *errors))
        return operation

    def set_labels(self, request: Request, zone: str, name: str) -> Resource:
        machine = self.find(zone, name)
        if request.json.get("labelFingerprint") != fingerprint(machine.tags):
            raise Refusal(error(412, "conditionNotMet", "Labels fingerprint invalid or changed"))
        machine.tags = request.json["labels"]
        return self.new_operation(zone, "setLabels")

    def stop_instance(self, request: Request, zone: str, name: str) -> Resource:
        self.stop(self.find(zone, name).ref)
        return self.new_operation(zone, "stop")

    def start_instance(self, request: Request, zone: str, name: str) -> Resource:
        operation, errors = self.new_operation(zone, "start"), []
        if not self.room(zone):
            errors = [{"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": "Not enough resources."}]
        elif self.find(zone, name).state == "stopped":
            self.start(name)
        self.later(self.create_seconds, lambda: self.finish(operation, *errors))
        return operation

    def insert_policy(self, request: Request, region: str) -> Resource:
        name = request.json["name"]
        if not re.fullmatch(NAME, name):
            raise invalid("resource.name", name)
        if name in self.groups:
            raise Refusal(error(409, "alreadyExists", f"The resource '{name}' already exists"))
        if len(self.groups) >= self.group_quota:
            raise Refusal(error(403, "quotaExceeded", "Quota 'RESOURCE_POLICIES' exceeded."))
        self.groups[name] = request.json
        return self.queue.start_making(region, f"resourcePolicies/{name}")

    def list_policies(self, request: Request, region: str) -> Resource:
        return self.page(request, "compute#resourcePolicyList", self.groups,
                         self.groups.__getitem__)

    def delete_policy(self, request: Request, region: str, name: str) -> Resource:
        if self.is_group_used(name):
            raise Refusal(error(400, "resourceInUseByAnotherResource", f"'{name}' is in use"))
        if not self.groups.pop(name, None):
            raise not_found(name)
        return self.new_operation(region, "delete")

    def wait_operation(self, request: Request, region: str, name: str) -> Resource:
        self.finish(self.operations[name])
        return self.operations[name]

    def get_operation(self, request: Request, zone: str, name: str) -> Resource:
        if name not in self.operations:
            raise not_found(f"projects/{PROJECT}/zones/{zone}/operations/{name}")
        return self.operations[name]

    def describe_image(self, path: str) -> Resource:
        path = re.sub("^global/", f"projects/{PROJECT}/global/", path)
        if path not in self.images:
            raise not_found(path)
        stock = self.stock.get(self.images[path])
        return {"kind": "compute#image", "name": self.images[path].rpartition("/")[2],
                "status": "READY", "diskSizeGb": "10",
                "architecture": "ARM64" if stock and stock.is_arm else "X86_64",
                "guestOsFeatures": [{"type": "GVNIC"}, {"type": "IDPF"}],
                **({} if stock else self.own_image)}

    def get_image(self, request: Request, name: str) -> Resource:
        return self.describe_image(request.path.removeprefix("/compute/v1/"))

    def get_network(self, request: Request, name: str) -> Resource:
        if name not in self.networks:
            raise not_found(f"projects/{PROJECT}/global/networks/{name}")
        return {"kind": "compute#network", "autoCreateSubnetworks": self.networks[name]}

    def get_subnet(self, request: Request, region: str, name: str) -> Resource:
        if not re.fullmatch(r"hpc|second|rdma-\d", name):
            raise not_found(f"projects/{PROJECT}/regions/{region}/subnetworks/{name}")
        return {"kind": "compute#subnetwork"}

    def get_project(self, request: Request) -> Resource:
        return {"kind": "compute#project", "quotas": describe_quotas(self.global_quotas),
                "commonInstanceMetadata": {"items": [
                    {"key": key, "value": value} for key, value in self.project_metadata.items()]}}

    def get_region(self, request: Request, name: str) -> Resource:
        return {"kind": "compute#region", "quotas": describe_quotas({
            "CPUS": self.cpu_quota, "C2_CPUS": self.cpu_quota, "PREEMPTIBLE_CPUS": 0,
            **self.quotas})}

    def list_machine_types(self, request: Request) -> Resource:
        found = [{"name": name} for name in MACHINE_TYPES
                 if matches({"name": name}, request.query["filter"])]
        return {"items": {f"zones/{zone}": {"machineTypes": found} for zone in self.PLACES}}

    def get_machine_type(self, request: Request, zone: str, name: str) -> Resource:
        if name not in MACHINE_TYPES or zone == "europe-west4-z":
            raise not_found(f"projects/{PROJECT}/zones/{zone}/machineTypes/{name}")
        return {"kind": "compute#machineType", "name": name, "zone": zone, **MACHINE_TYPES[name]}

    def get_template(self, request: Request, *names: str) -> Resource:
        if "/".join(names) not in self.templates:
            raise not_found(request.path.removeprefix("/compute/v1/"))
        return {"kind": "compute#instanceTemplate", "properties": self.templates["/".join(names)]}
