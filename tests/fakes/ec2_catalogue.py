"""The fake EC2's images and types, and the rules that Amazon documents for a launch."""
import base64
from typing import Any, Dict, List

from .aws_wire import refuse

IMAGE = "ami-0123456789abcdef0"
# As some public images do, this one keeps its root volume at termination.
IMAGES: Dict[str, Dict[str, Any]] = {IMAGE: {"rootDeviceName": "/dev/sda1", "blockDeviceMapping": [
    {"deviceName": "/dev/sda1", "ebs": {"volumeSize": 8, "deleteOnTermination": False}},
    {"deviceName": "/dev/sdf", "virtualName": "ephemeral0"}]}}


def instance_type(cores: int, threads: int, memory_mib: int, **more: Any) -> Dict[str, Any]:
    return {"vCpuInfo": {"defaultVCpus": cores * threads, "defaultCores": cores,
                         "defaultThreadsPerCore": threads},
            "memoryInfo": {"sizeInMiB": memory_mib}, **more}


TYPES = {
    "m6g.small": instance_type(1, 1, 2048),
    "m6i.2xlarge": instance_type(4, 2, 32768),
    "m6i.16xlarge": instance_type(32, 2, 262144),
    "g3.8xlarge": instance_type(16, 2, 249856, gpuInfo={"gpus": [
        {"name": "M60", "manufacturer": "NVIDIA", "count": 2}]}),
}


def check_launch(ask: Dict[str, Any], has_subnet: bool) -> None:
    interfaces = ask.get("NetworkInterface", [])
    tags = [tag for each in ask.get("TagSpecification", []) for tag in each["Tag"]]
    for broken, code, message in (
        (not has_subnet, "InvalidSubnetID.NotFound", "The subnet ID does not exist"),
        (ask["ImageId"] not in IMAGES, "InvalidAMIID.NotFound", "The image id does not exist"),
        (ask["InstanceType"] not in TYPES, "InvalidParameterValue", "Invalid InstanceType"),
        (len(ask.get("ClientToken", "")) > 64, "InvalidParameterValue", "ClientToken is too long"),
        (len(base64.b64decode(ask.get("UserData", ""), validate=True)) > 16384,
         "InvalidParameterValue", "User data is limited to 16384 bytes"),
        (any(len(tag["Key"]) > 127 or len(tag["Value"]) > 256 for tag in tags),
         "InvalidParameterValue", "Tag value exceeds the maximum length of 256 characters"),
        (interfaces and ("SubnetId" in ask or "SecurityGroupId" in ask),
         "InvalidParameterCombination", "Network interfaces and instance-level settings"),
        (len(interfaces) > 1 and any("AssociatePublicIpAddress" in each for each in interfaces),
         "InvalidParameterCombination", "associatePublicIPAddress with multiple interfaces"),
        ("CpuOptions" in ask and set(ask["CpuOptions"]) != {"CoreCount", "ThreadsPerCore"},
         "MissingParameter", "CpuOptions needs both CoreCount and ThreadsPerCore"),
    ):
        if broken:
            raise refuse(code, message)


def survivors(ask: Dict[str, Any]) -> List[str]:
    """The volumes and interfaces that would outlive a machine launched so."""
    volumes = {each["deviceName"]: each["ebs"]["deleteOnTermination"]
               for each in IMAGES.get(ask.get("ImageId", ""), {}).get("blockDeviceMapping", [])
               if "ebs" in each}
    volumes.update({each["DeviceName"]: each["Ebs"].get("DeleteOnTermination") == "true"
                    for each in ask.get("BlockDeviceMapping", []) if "Ebs" in each})
    return [name for name, goes in volumes.items() if not goes] + [
        "an interface" for each in ask.get("NetworkInterface", [])
        if each.get("DeleteOnTermination") != "true"]
