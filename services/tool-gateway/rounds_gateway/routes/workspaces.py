"""A workspace as a whole."""

from fastapi import APIRouter

router = APIRouter(tags=["Workspaces"])
